// Pointing at a cell and choosing one, by mouse, touch or keyboard.

import { get } from "../api.js";
import { byId } from "../dom.js";
import { score } from "../format.js";
import { collection, feature } from "../geometry.js";
import { currentLayer, describe } from "../layers.js";
import { state, update, watch } from "../state.js";
import { cellAt } from "./cells.js";
import { keepInView } from "./framing.js";
import { regionAt } from "./regions.js";

const STEPS = { ArrowUp: [0, 1], ArrowDown: [0, -1], ArrowLeft: [-1, 0], ArrowRight: [1, 0] };

export function startPicking(map) {
  outlineOpenCell(map);
  map.on("click", ({ lngLat }) => choose(map, lngLat));
  map.on("mousemove", ({ point }) => hover(map, point));
  for (const name of ["mouseout", "movestart", "click"])
    map.on(name, () => (byId("tooltip").hidden = true));

  const canvas = map.getCanvas();
  canvas.setAttribute("role", "application");
  canvas.setAttribute("aria-describedby", "keys");
  canvas.addEventListener("keydown", (event) => {
    if (event.key === "Enter") choose(map, map.getCenter());
    if (!state.cell || !STEPS[event.key] || event.altKey) return;
    // With a cell open, the arrows walk the grid instead of panning the map.
    event.preventDefault();
    event.stopPropagation();
    const position = state.cell
      .split("_")
      .map((index, axis) => Number(index) + STEPS[event.key][axis]);
    update({ cell: position.join("_") });
  });
}

async function choose(map, position) {
  const drawn = cellAt(map, map.project(position));
  if (drawn?.cell_id) return update({ cell: drawn.cell_id });
  if (drawn) return map.easeTo({ center: position, zoom: map.getZoom() + 2 }); // a merged block
  if (!state.status.cells) return;
  const found = await get("v1/cells/at", { lat: position.lat, lon: position.lng }).catch(
    () => null,
  );
  update({ cell: found?.id ?? null });
}

function hover(map, point) {
  const [region, cell] = [regionAt(map, point), cellAt(map, point)];
  const tooltip = byId("tooltip");
  tooltip.hidden = !(region || cell) || map.isMoving();
  map.getCanvas().style.cursor = tooltip.hidden ? "" : "pointer";
  if (tooltip.hidden) return;
  tooltip.textContent = region
    ? `${region.rank}. ${region.name ?? "Region"}, score ${score(region.confidence)}`
    : describe(currentLayer(), cell);
  tooltip.style.translate = `${point.x + 14}px ${point.y + 14}px`;
}

function outlineOpenCell(map) {
  map.addSource("open-cell", { type: "geojson", data: collection([]) });
  for (const [colour, width] of [
    ["#ffffff", 6],
    ["#151a23", 2.5],
  ]) {
    const paint = { "line-color": colour, "line-width": width };
    map.addLayer({ id: `open-cell-${width}`, type: "line", source: "open-cell", paint });
  }
  watch(
    ({ outline }) => outline,
    (outline) => {
      map.getSource("open-cell").setData(collection(outline ? [feature(outline)] : []));
      if (outline && !map.isMoving()) keepInView(map, outline);
    },
  );
}
