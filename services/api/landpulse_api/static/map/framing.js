// Keeping what matters out from under the panels.

import { byId } from "../dom.js";
import { boundsOf } from "../geometry.js";

const MARGIN = 24;

/** The padding, in pixels, that leaves the part of the map which no panel covers. */
export function clearance() {
  const padding = { top: MARGIN, right: MARGIN, bottom: MARGIN, left: MARGIN };
  for (const id of ["masthead", "controls", "cell"]) {
    const box = byId(id).getBoundingClientRect();
    if (!box.width) continue;
    const across = box.width > 0.8 * innerWidth;
    const [side, depth] = across
      ? id === "masthead"
        ? ["top", box.bottom]
        : ["bottom", innerHeight - box.top]
      : id === "cell"
        ? ["right", innerWidth - box.left]
        : ["left", box.right];
    const most = 0.6 * (across ? innerHeight : innerWidth);
    padding[side] = Math.max(padding[side], Math.min(depth, most) + MARGIN);
  }
  return padding;
}

/** Flies to a shape, with some of its surroundings. */
export function reveal(map, geometry) {
  map.fitBounds(boundsOf(geometry), { padding: clearance(), maxZoom: 14.3, maxDuration: 1500 });
}

/** Pans to a shape only if a panel or the window's edge hides it. */
export function keepInView(map, geometry) {
  const { top, right, bottom, left } = clearance();
  const { x, y } = map.project(boundsOf(geometry).getCenter());
  const [farX, farY] = [innerWidth - right, innerHeight - bottom];
  if (x >= left && x <= farX && y >= top && y <= farY) return;
  map.panBy([x - (left + farX) / 2, y - (top + farY) / 2]);
}
