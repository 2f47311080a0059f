// The list of the layer on show: loading it, and reaching all of it.

import { html } from "../base/dom.js";
import { count } from "../base/format.js";
import { callout, prose, row, showMore } from "../base/parts.js";
import { emit, open, state, update, watch } from "../base/state.js";
import { currentLayer } from "../layers.js";
import { answered, follow } from "../server/answers.js";
import { features } from "../server/api.js";
import { describeIn, LISTS } from "./lists.js";

const FIRST_ROWS = 25;

let rows = FIRST_ROWS;

export const currentList = () => LISTS[currentLayer().name];

function request() {
  const { path, query = () => ({}), drawn = 0, patience } = currentList() ?? {};
  return state.status?.cells && path && query() && { path, query: query(), drawn, patience };
}

watch(
  ({ status }) => status && request(),
  () => (rows = FIRST_ROWS),
);

export const listed = follow(request, async ({ path, query, drawn, patience }, options) => {
  const { built } = state;
  const found = await features(path, query, Math.max(rows, drawn), { ...options, patience });
  return { ...found, built };
});

export async function wholeList() {
  if (!request()) return [];
  const { path, query, patience } = request();
  return (await features(path, query, Infinity, { patience })).features;
}

/** What the panel shows for a feature of the list. */
export const targetOf = ({ properties }) =>
  currentList().opens?.(properties) ?? { cell: properties.cell_id };

export function list() {
  return request() ? html("div", { id: "list" }, answered(listed, draw)) : null;
}

function draw({ features: found, total, built }) {
  const { heading, lacking, empty, drawn } = currentList();
  if (!total) {
    const waiting = !built && "Nothing so far. The map is still being worked out";
    return html("p.empty", prose(lacking?.() || waiting || empty()));
  }
  const more = () => {
    rows *= 3;
    if (found.length < Math.min(rows, total)) listed.reload();
    update();
  };
  const shown = found.slice(0, rows);
  return [
    html("h2", heading(total)),
    currentLayer().question === "best" && callout(state.status.notes[request().query.function]),
    drawn &&
      found.length < total &&
      html("p.note", `The map shows the first ${count(found.length)}.`),
    html("ol.rows", shown.map(rowOf)),
    showMore(shown.length, total, more),
  ];
}

function rowOf(feature) {
  const target = targetOf(feature);
  return row({
    ...describeIn(currentList(), feature),
    key: feature.id,
    current: Object.entries(target).some(([kind, id]) => state[kind] === id),
    onclick() {
      open(target);
      emit("visit", feature.geometry);
    },
  });
}
