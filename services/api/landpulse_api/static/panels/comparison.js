// The reader's sites side by side, a column each.

import { html } from "../base/dom.js";
import { area, count, percent, score, sentence, several } from "../base/format.js";
import { bar, select, showMore, swatch } from "../base/parts.js";
import { state, update } from "../base/state.js";
import { colourOf } from "../layers.js";
import { ranked, REACHES, summaries } from "../sites/sites.js";
import { PARTS } from "./week.js";

const CATEGORIES = 10;

let columns = 12;

export const comparison = {
  noun: "Side by side",
  answer: summaries,
  heading: (found) => ({
    title: "Side by side",
    facts: `${several(found.length, "site")}. ${state.reach.startsWith("walk") ? "Each" : "A point"} stands for ${REACHES[state.reach]}.`,
  }),
  controls,
  body,
};

function controls() {
  const functions = Object.entries(state.status.functions).map(([name, { title }]) => [
    name,
    title,
  ]);
  const figures = [["places", "Places"], state.status.checkins && ["checkins", "Check-ins"]];
  const options = [["", "Nothing"], ...functions, ...figures.filter(Boolean)];
  return html(
    "section",
    select("Rank by", options, state.rankBy, (rankBy) => update({ rankBy })),
  );
}

function body() {
  const all = ranked();
  const shown = all.slice(0, columns);
  const found = shown.map(({ summary }) => summary);
  const line = (title, cells) =>
    html(
      "tr",
      html("th", { scope: "row" }, title),
      cells.map((cell) => html("td", cell)),
    );
  const text = (title, read) =>
    found.some(read) &&
    line(
      title,
      found.map((one) => read(one) || "–"),
    );
  const figures = (title, read, write, { top, colour } = {}) => {
    const values = found.map(read);
    const most = top ?? Math.max(...values, Number.MIN_VALUE);
    const cell = (value) => [
      html("span.figure", write(value)),
      value != null && bar(value / most, colour),
    ];
    return values.some((value) => value != null) && line(title, values.map(cell));
  };
  const group = (title, ...lines) =>
    lines.flat().some(Boolean) &&
    html(
      "tbody",
      html(
        "tr.group",
        html("th", { scope: "rowgroup", colspan: shown.length + 1 }, html("span", title)),
      ),
      lines,
    );
  const head = ({ number, name }) => html("th", { scope: "col" }, html("span.rank", number), name);
  const more = () => {
    columns *= 3;
    update();
  };
  const table = html(
    "table",
    html("thead", html("tr", html("td"), shown.map(head))),
    html(
      "tbody",
      text("Rank", ({ rank }) => rank && html("b", rank)),
      text("Note", ({ note }) => note && html("small", sentence(note))),
      text("Land use", ({ land_use: name }) => name && [swatch(colourOf(name)), name]),
      text("Area", ({ area_m2: size }) => size && area(size)),
      figures("Places", ({ places }) => places, count),
      state.status.checkins > 0 && figures("Check-ins", ({ checkins }) => checkins, count),
      text("Rhythm", ({ rhythm }) => rhythm && sentence(rhythm)),
    ),
    group(
      "Works as",
      Object.entries(state.status.functions).map(([name, { title }]) =>
        figures(title, (one) => one[`${name}_score`], score, { top: 1 }),
      ),
    ),
    group(
      "Share of the land",
      Object.keys(state.status.classes)
        .filter((name) => found.some((one) => shareOf(one, name) >= 0.02))
        .map((name) =>
          figures(name, (one) => shareOf(one, name), percent, { top: 1, colour: colourOf(name) }),
        ),
    ),
    group(
      "Places",
      commonest(found).map((name) => figures(name, (one) => placesOf(one, name), count)),
    ),
    group(
      "Visitors",
      Object.entries(PARTS).map(([part, title]) =>
        figures(title, (one) => one[`visitors_${part}`], count),
      ),
    ),
  );
  return [table, showMore(shown.length, all.length, more)];
}

const shareOf = (summary, name) => summary[`share_${name}`];

/** Outside the data, a category that was not found is unknown, not absent. */
function placesOf({ categories, covered }, category) {
  return categories?.[category] ?? (covered ? 0 : null);
}

/** The top-level categories that have most places among some summaries. */
function commonest(found) {
  const names = new Set(found.flatMap(({ categories }) => Object.keys(categories ?? {})));
  const total = (name) => found.reduce((sum, one) => sum + placesOf(one, name), 0);
  const tops = [...names].filter((name) => !name.includes(" > ") && name !== "Street Furniture");
  return tops.sort((a, b) => total(b) - total(a)).slice(0, CATEGORIES);
}
