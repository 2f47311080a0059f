// The open cell: loading it, following its changes, and where the focus goes.

import { get } from "../api.js";
import { byId, fill, html, swatch } from "../dom.js";
import { percent, several } from "../format.js";
import { metresBetween } from "../geometry.js";
import { colourOf, currentLayer } from "../layers.js";
import { latest, paced } from "../pace.js";
import { on, state, update, watch } from "../state.js";
import { functions } from "./functions.js";
import { hours } from "./hours.js";
import { history, probabilities, reasons } from "./label.js";
import { similar } from "./similar.js";
import { sources } from "./sources.js";
import { geoTree } from "./tree.js";

const SECTIONS = [
  ["Land use", probabilities],
  ["Why", reasons],
  ["Works as", functions],
  ["Geo-Tree", geoTree],
  ["Sources", sources],
  ["Check-ins through the week", hours],
  ["History", history],
  ["Similar areas", similar],
];
const NEAR = 1000; // metres within which a change can alter a cell's explanation

let details = null;

export function startCellPanel() {
  const draw = latest(load, show, fail);
  const refresh = paced(() => state.cell && draw(), 2000);
  let opener = null;
  watch(
    ({ cell }) => cell,
    (cell) => {
      const [panel, focused] = [byId("cell"), document.activeElement];
      const inside = panel.contains(focused);
      if (!inside) opener = focused;
      panel.hidden = !cell;
      panel.setAttribute("aria-busy", "true");
      if (!cell) {
        details = null;
        fill(byId("cell-body"));
        update({ outline: null });
        if (inside) refocus(opener);
      } else {
        if (!details) heading(null, `Cell ${cell}`, "Loading…");
        // On the map the focus stays, so that the arrows can walk on to the next cell.
        if (focused.matches("button")) byId("cell-title").focus();
      }
      draw();
    },
  );
  watch(
    ({ palette }) => [palette, currentLayer().function],
    () => details && sections(details),
  );
  on(
    "change",
    ({ bbox }) =>
      state.cell && (!bbox || !details || metresBetween(details.centre, bbox) < NEAR) && refresh(),
  );
  byId("close").onclick = () => update({ cell: null });
  addEventListener("keydown", ({ key }) => key === "Escape" && update({ cell: null }));
}

function refocus(opener) {
  // A list may have been redrawn since, and then its row is a new element with the old key.
  const twin = [...byId("list").querySelectorAll("button")].find(
    ({ dataset }) => dataset.key === opener?.dataset.key,
  );
  (twin?.checkVisibility() ? twin : document.querySelector("#map canvas"))?.focus();
}

async function load() {
  const id = state.cell;
  if (!id) return null;
  if (details?.cell.cell_id !== id) {
    // The outline comes first, because explaining takes longer.
    const { geometry } = await get(`v1/cells/${id}`);
    if (state.cell !== id) return null;
    update({ outline: geometry });
  }
  return get(`v1/cells/${id}/details`);
}

function show(answer) {
  if (!answer) return;
  const { cell, centre } = answer;
  const other = details?.cell.cell_id !== cell.cell_id;
  details = answer;
  const title = cell.land_use ?? (cell.places ? "No land use yet" : "Nothing here");
  const counts = `${several(cell.places, "place")} · ${several(cell.checkins, state.status.simulated ? "simulated check-in" : "check-in")}`;
  const position = html(
    "small",
    `Cell ${cell.cell_id} · ${centre[1].toFixed(4)}, ${centre[0].toFixed(4)}`,
  );
  heading(cell, title, [[cell.name, counts].filter(Boolean).join(" · "), position]);
  sections(answer);
  byId("cell").setAttribute("aria-busy", "false");
  if (other) {
    byId("cell-body").scrollTop = 0;
    byId("spoken").textContent = `${title}. ${counts}.`;
  }
}

function heading(cell, title, facts) {
  const confidence = cell?.land_use && html("small", percent(cell.land_use_confidence));
  fill(
    byId("cell-title"),
    cell && swatch(colourOf(cell.land_use)),
    html("span", title),
    confidence,
  );
  fill(byId("cell-facts"), facts);
}

function sections(answer) {
  const section = ([title, draw]) => {
    const content = draw(answer);
    return content && html("section", { "aria-label": title }, html("h3", title), content);
  };
  // What the map is showing comes first.
  const first = ([, draw]) => Number(draw === functions && Boolean(currentLayer().function));
  fill(
    byId("cell-body"),
    answer.problems.map((problem) => html("section", html("p.objection", problem))),
    SECTIONS.toSorted((a, b) => first(b) - first(a)).map(section),
  );
}

function fail({ message }) {
  if (details?.cell.cell_id === state.cell) return; // what is on show is old, but right
  details = null;
  heading(null, `Cell ${state.cell}`, `It could not be loaded: ${message}`);
  fill(byId("cell-body"));
  byId("cell").setAttribute("aria-busy", "false");
}
