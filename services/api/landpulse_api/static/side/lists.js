// Ranked lists: regions, disagreements, recent changes and cells to review.

import { get } from "../api.js";
import { byId, choice, fill, html, row, swatch } from "../dom.js";
import { ago, area, percent, score, several } from "../format.js";
import { colourOf, currentFunction, noteOn } from "../layers.js";
import { latest, paced } from "../pace.js";
import { emit, on, state, update, watch } from "../state.js";
import { expand } from "./sheets.js";

const LIMIT = 50;

const LISTS = {
  regions: {
    title: "Regions",
    about: "The areas that work best as this function.",
    empty: "No area passes both fused scores for this function.",
    layer: "score",
    describe(region) {
      const { rank, name, places, anchors, visitors, why, confidence } = region;
      const size = `${several(places, "place")} on ${area(region.core_m2)}`;
      const mix = Object.entries(region.categories).map(([kind, count]) => `${kind} ${count}`);
      const facts = [
        ...[size, visitors && several(visitors, "visitor"), anchors.join(", "), why],
        ...[mix.join(", "), `Satisfies ${region.satisfies_titles.join(", ")}`],
      ];
      return {
        mark: html("span.rank", rank),
        title: name ?? size,
        detail: facts.filter(Boolean).join(" · "),
        figure: score(confidence),
      };
    },
  },
  disagreements: {
    title: "Disagreements",
    about: "Where the pattern and the topic differ most, one cell for each area. Open one to see why.",
    empty: "The pattern and the topic do not differ much anywhere.",
    layer: "disagreement",
    describe(cell) {
      const gap = cell[`${currentFunction()}_disagreement`];
      return {
        mark: swatch(state.palette.diverging.at(gap > 0 ? -2 : 1)),
        title: gap > 0 ? "Topic higher" : "Pattern higher",
        detail: summary(cell),
        figure: score(gap),
      };
    },
  },
  recent: {
    title: "Recent changes",
    about: "Cells whose land use has changed, the latest first.",
    empty: "No cell has changed its land use yet.",
    describe: (cell) => ({
      mark: swatch(colourOf(cell.land_use)),
      title: `${cell.was ?? "None"} → ${cell.land_use ?? "None"}`,
      detail: cell.name ?? `Cell ${cell.cell_id}`,
      figure: ago(cell.time),
    }),
  },
  review: {
    title: "To review",
    about: "Cells where the model is surest that the label it was given is wrong or out of date.",
    empty: "The model firmly contradicts none of the labels it was given.",
    describe: (cell) => ({
      mark: swatch(colourOf(cell.predicted)),
      title: `Looks ${cell.predicted}`,
      detail: `Labelled ${cell.official} · ${several(cell.places, "place")}`,
      figure: percent(cell.confidence),
    }),
  },
};

const summary = (cell) =>
  [cell.name, cell.land_use, several(cell.places, "place")].filter(Boolean).join(" · ");

let visited = null;

export function startLists() {
  for (const [name, { title }] of Object.entries(LISTS)) {
    byId("list-choices").append(choice("list", name, title, () => update({ list: name })));
  }
  document.querySelector(`[name=list][value=${state.list}]`).checked = true;
  const draw = latest(load, show, ({ message }) => say(message));
  const refresh = paced(draw, 5000);
  watch(
    ({ tab, list }) => tab === "lists" && [list, currentFunction()],
    (open) => {
      if (!open) return;
      byId("list-function").hidden = !LISTS[state.list].layer;
      byId("list-about").textContent = LISTS[state.list].about;
      say("Loading…");
      draw();
    },
  );
  on("change", () => state.tab === "lists" && refresh());
}

async function load() {
  const [name, list] = [state.list, LISTS[state.list]];
  if (!state.status.cells || (list.layer && !currentFunction())) return [];
  const query = { limit: LIMIT, ...(list.layer && { function: currentFunction() }) };
  const { features } = await get(`v1/${name}`, query);
  return features.map((feature) => {
    const onclick = () => visit(list, feature);
    return row({ key: feature.id, onclick, ...list.describe(feature.properties) });
  });
}

function show(rows) {
  if (!rows.length) {
    return say((state.list === "regions" && noteOn(currentFunction())) || LISTS[state.list].empty);
  }
  fill(byId("list"), rows);
  markVisited();
}

const say = (text) => fill(byId("list"), html("li.quiet", text));

function markVisited() {
  for (const button of byId("list").querySelectorAll("button")) {
    button.setAttribute("aria-current", button.dataset.key === visited);
  }
}

function visit({ layer = "land_use" }, { id, geometry, properties }) {
  visited = id;
  markVisited();
  expand(byId("controls"), false);
  update({ layer, function: currentFunction(), cell: properties.cell_id ?? null });
  emit("visit", geometry);
}
