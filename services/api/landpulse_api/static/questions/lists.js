// The list that goes with each layer: where it comes from, and how it reads in a row and on the map.
//
// `drawn` says how many of a list's features the map shows, and `key` names their colours.

import { html } from "../base/dom.js";
import {
  area,
  count,
  day,
  dotted,
  hourOfWeek,
  percent,
  period,
  score,
  sentence,
  several,
} from "../base/format.js";
import { since, swatch } from "../base/parts.js";
import { state } from "../base/state.js";
import { colourOf, currentFunction, currentHour, noModel } from "../layers.js";

const MONTH = 30 * 86_400_000;
const ALL = 10_000;
const [MORE, FEWER, OTHER, MAPPING] = ["#e0701a", "#3468ce", "#8d59a7", "#9aa0a8"];
const REGION = "#2b3585";
export const WIDER_AREA = "#bcb7de";

export const currentSince = () =>
  state.since ?? new Date(Date.now() - MONTH).toISOString().slice(0, 10);

const nameOf = (cell) => cell.name ?? `Cell ${cell.cell_id}`;
const only = (...filters) => filters.find((filter) => filter === state.only);

const regions = {
  path: "v1/regions",
  query: () => ({ function: currentFunction() }),
  heading: (total) => `${several(total, "area")}, the best first`,
  lacking: () => state.status.notes[currentFunction()] ?? noModel("topics"),
  empty: () => "No area passes both scores for this function",
  opens: ({ id }) => ({ region: id }),
  describe: ({ rank, name, places, core_m2: size, confidence }) => ({
    mark: html("span.rank", rank),
    title: name ?? `Area ${rank}`,
    detail: dotted(several(places, "place"), area(size)),
    figure: score(confidence),
    colour: REGION,
  }),
};

const disagreements = {
  path: "v1/disagreements",
  query: regions.query,
  heading: (total) => `${several(total, "area")} where the two differ most`,
  lacking: () => noModel("topics"),
  empty: () => "The pattern and the topic do not differ much anywhere",
  describe: (cell) => ({
    title: nameOf(cell),
    detail: dotted(cell.disagreement > 0 ? "Topic higher" : "Pattern higher", cell.land_use),
    figure: score(cell.disagreement),
    colour: state.palette.diverging.at(cell.disagreement > 0 ? -2 : 1),
  }),
};

export const doubtOf = ({ official, predicted }) => `Labelled ${official}, looks ${predicted}`;

const review = {
  path: "v1/review",
  drawn: ALL,
  heading: (total) => `${several(total, "label")} in doubt, the surest first`,
  lacking() {
    const { name, imported } = state.status.models.land_use.about;
    const foreign = "The model has not learnt from labels of this map, so it cannot check any";
    return noModel("land_use") ?? ((name === "bundled" || imported) && foreign);
  },
  empty: () => "The model firmly contradicts none of the labels it was given",
  describe: (cell) => ({
    title: doubtOf(cell),
    detail: nameOf(cell),
    figure: percent(cell.confidence),
    colour: colourOf(cell.predicted),
  }),
};

const busiest = (column) => (cell) => ({
  title: nameOf(cell),
  detail: dotted(cell.land_use, cell.rhythm && `rhythm: ${cell.rhythm}`),
  figure: count(cell[column]),
  colour: colourOf(cell.rhythm, "rhythm"),
});

const visited = {
  path: "v1/cells",
  query: () => ({ sort: "-checkins", score: "checkins", min: 1 }),
  heading: (total) => `${several(total, "cell")} with check-ins, the busiest first`,
  empty: () => "No cell has a check-in",
  describe: busiest("checkins"),
};

const atHour = {
  path: "v1/busiest",
  query: () => currentHour() != null && { hour: currentHour() },
  heading: (total) => `${several(total, "cell")} alive at this hour`,
  empty: () => `No cell has enough visitors to show on ${hourOfWeek(currentHour())}`,
  describe: (cell) => ({ ...busiest("hour_checkins")(cell), mark: null }),
};

export const unusual = {
  path: "v1/unusual",
  drawn: ALL,
  key: { Surge: MORE, Drop: FEWER },
  query: () => ({ direction: only("up", "down") }),
  heading: (total) => `${several(total, "event")}, the latest first`,
  empty: () => "Nothing unusual has been found. That takes over a week of check-ins with user ids",
  opens: ({ id }) => ({ event: id }),
  describe: ({ name, direction, start, end, observed, expected }) => ({
    title: `${direction === "up" ? "Surge" : "Drop"}${name ? ` near ${name}` : ""}`,
    detail: [
      period(start, end, state.status.timezone),
      html("br"),
      `${several(observed, "person", "people")}, usually ${expected < 1 ? "under 1" : count(expected)}`,
    ],
    colour: direction === "up" ? MORE : FEWER,
  }),
};

const differences = (of, noun) => ({
  path: `v1/diff/${of}`,
  patience: 300_000, // both dates are scored afresh
  drawn: ALL,
  key: {
    "More opened": MORE,
    "More closed": FEWER,
    "Other change": OTHER,
    "Better mapping": MAPPING,
  },
  query: () => ({ since: currentSince(), cause: only("city") }),
  heading: (total) => `${several(total, noun)} changed`,
  empty: () =>
    `No ${noun} has changed since ${day(currentSince())}. ` +
    "What came with a source's first load counts as always having been there",
});

const colourOfChange = ({ cause, opened, closed }) =>
  cause === "mapping" ? MAPPING : opened > closed ? MORE : opened < closed ? FEWER : OTHER;

const turnover = (change) =>
  ["opened", "closed", "remapped"].map((what) => change[what] && `${count(change[what])} ${what}`);

const changedCells = {
  ...differences("cells", "cell"),
  describe: (cell) => ({
    title: nameOf(cell),
    detail:
      dotted(
        ...turnover(cell),
        cell.changed.includes("land_use") && relabelling(cell.land_use_before, cell.land_use_after),
      ) || "Its scores moved",
    colour: colourOfChange(cell),
  }),
};

const changedRegions = {
  ...differences("regions", "region"),
  opens: ({ id, changed }) => (changed === "disappeared" ? {} : { region: id }),
  describe: (region) => ({
    title: region.name ?? "Unnamed area",
    detail: dotted(
      `${state.status.functions[region.function]?.title ?? sentence(region.function)} ${region.changed}`,
      ...turnover(region),
    ),
    colour: colourOfChange(region),
  }),
};

export const relabelling = (was, now) => `${was ?? "None"} → ${now ?? "None"}`;

const recent = {
  path: "v1/recent",
  drawn: 1000,
  heading: (total) => `${several(total, "cell")}, the latest first`,
  lacking: () => noModel("land_use"),
  empty: () => "No cell has changed its land use yet",
  describe: (cell) => ({
    title: relabelling(cell.was, cell.land_use),
    detail: nameOf(cell),
    figure: since(cell.time),
    colour: colourOf(cell.land_use),
  }),
};

export const LISTS = {
  review,
  score: { ...regions, drawn: 1000, outlined: true },
  regions: { ...regions, drawn: 1000, key: { Core: REGION, "Wider area": WIDER_AREA } },
  pattern: regions,
  topic: regions,
  agreement: regions,
  disagreement: disagreements,
  fused_pattern: regions,
  fused_topic: regions,
  hour: atHour,
  rhythm: visited,
  checkins: visited,
  unusual,
  changed: changedCells,
  changed_regions: changedRegions,
  recent,
};

/** A feature as a row: with a swatch of its colour, unless it has another mark. */
export function describeIn(list, { properties }) {
  const described = list.describe(properties);
  return { mark: swatch(described.colour), ...described };
}
