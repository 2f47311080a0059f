// Pointing at the map and choosing what is there, by mouse, touch or keyboard.

import { byId } from "../base/dom.js";
import { dotted } from "../base/format.js";
import { open, state, watch } from "../base/state.js";
import { notify } from "../frame/notices.js";
import { currentLayer, describe } from "../layers.js";
import { currentList, targetOf } from "../questions/list.js";
import { get } from "../server/api.js";
import { addPosition, finishArea } from "../sites/sites.js";
import { cellAt } from "./cells.js";
import { listedAt } from "./shapes.js";

const STEPS = { ArrowUp: [0, 1], ArrowDown: [0, -1], ArrowLeft: [-1, 0], ArrowRight: [1, 0] };
const OFFSET = 14; // pixels from the pointer to the tooltip
const SNAP = 14; // pixels within which a click is on a corner

export function startPicking(map) {
  map.on("click", ({ lngLat }) => choose(map, lngLat));
  map.on("mousemove", ({ point }) => hover(map, point));
  const hideTooltip = () => (byId("tooltip").hidden = true);
  for (const name of ["mouseout", "movestart", "click"]) map.on(name, hideTooltip);
  watch(() => currentLayer().column, hideTooltip);
  watch(
    ({ tool }) => tool,
    (tool) => {
      map.doubleClickZoom[tool ? "disable" : "enable"]();
      map.getCanvas().style.cursor = tool ? "crosshair" : "";
    },
  );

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
    open({ cell: position.join("_") });
  });
}

async function choose(map, position) {
  const at = map.project(position);
  if (state.tool) {
    const ends = [state.sketch[0], state.sketch.at(-1)].filter(Boolean);
    const closing = ends.some((corner) => map.project(corner).dist(at) < SNAP);
    return closing ? finishArea() : addPosition(position.toArray());
  }
  // Within a region or an event that is open already, a click is for the cell.
  const target = listedAt(map, at) && targetOf(listedAt(map, at));
  if (Object.entries(target ?? {}).some(([kind, id]) => state[kind] !== id)) return open(target);
  const drawn = cellAt(map, at);
  if (drawn?.cell_id) return open({ cell: drawn.cell_id });
  if (drawn) return map.easeTo({ center: position, zoom: map.getZoom() + 2 }); // a merged block
  if (!state.status.cells) return;
  try {
    open({ cell: (await get("v1/cells/at", { lat: position.lat, lon: position.lng })).id });
  } catch ({ final, message }) {
    if (final) open();
    else if (state.reachable) notify("cell", `That cell could not be opened: ${message}`);
  }
}

function hover(map, point) {
  if (state.tool) return;
  const [item, cell] = [listedAt(map, point), state.cells === "drawn" && cellAt(map, point)];
  const tooltip = byId("tooltip");
  tooltip.hidden = !(item || cell) || map.isMoving();
  map.getCanvas().style.cursor = tooltip.hidden ? "" : "pointer";
  if (tooltip.hidden) return;
  const { title, figure } = item ? currentList().describe(item.properties) : {};
  tooltip.textContent = item
    ? dotted(title, figure?.textContent ?? figure)
    : describe(currentLayer(), cell);
  // Near an edge it goes to the pointer's other side.
  const { clientWidth, clientHeight } = map.getContainer();
  const beside = (at, size, room) =>
    at + OFFSET + size <= room ? at + OFFSET : Math.max(at - OFFSET - size, 0);
  const x = beside(point.x, tooltip.offsetWidth, clientWidth);
  tooltip.style.translate = `${x}px ${beside(point.y, tooltip.offsetHeight, clientHeight)}px`;
}
