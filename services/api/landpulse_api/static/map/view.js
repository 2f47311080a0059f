// Where the map looks: at what the address says, or else at the data.

import { html, svg } from "../dom.js";
import { metresBetween } from "../geometry.js";
import { state, update, watch } from "../state.js";
import { clearance } from "./framing.js";

const ANOTHER_CITY = 100_000; // metres

export function followView(map) {
  const view = () => {
    const { lat, lng } = map.getCenter();
    return [+map.getZoom().toFixed(2), +lat.toFixed(5), +lng.toFixed(5)];
  };
  map.on("moveend", () => state.status.bounds && update({ view: view() }));
  watch(
    ({ view: wanted }) => wanted,
    (wanted) => {
      if (!wanted || String(wanted) === String(view())) return;
      map.jumpTo({ zoom: wanted[0], center: [wanted[2], wanted[1]] });
    },
  );
  followData(map);
  map.addControl(wholeMapButton(map), "bottom-right");
}

/** Until the reader touches the page, the map follows the data as that arrives. */
function followData(map) {
  let following = !state.view;
  let known = null;
  for (const touch of ["pointerdown", "wheel", "keydown", "hashchange"]) {
    addEventListener(touch, () => (following &&= !state.status.bounds), { capture: true });
  }
  watch(
    ({ status }) => [status.map_id, status.bounds],
    ([id, bounds]) => {
      if (!bounds) return;
      // An address outlives its map when another city is served on the same port.
      if (id !== known && metresBetween(map.getCenter(), bounds) > ANOTHER_CITY) {
        following = true;
        if (state.view) update({ cell: null });
      }
      known = id;
      if (following) showAll(map, false);
    },
  );
}

function showAll(map, animate) {
  const { bounds } = state.status;
  if (bounds) map.fitBounds(bounds, { padding: clearance(), maxZoom: 15, linear: true, animate });
}

function wholeMapButton(map) {
  const title = "Show the whole map";
  const icon = svg(
    "svg",
    { viewBox: "0 0 29 29" },
    svg("path", { d: "M9 12V9h3M17 9h3v3M20 17v3h-3M12 20H9v-3" }),
  );
  const button = html(
    "button.whole-map",
    { title, "aria-label": title, onclick: () => showAll(map, true) },
    icon,
  );
  return { onAdd: () => html("div.maplibregl-ctrl.maplibregl-ctrl-group", button), onRemove() {} };
}
