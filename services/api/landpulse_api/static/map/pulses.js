// Changed cells flash. They are drawn over the map in SVG, so that it need not repaint for them.

import { byId, svg } from "../dom.js";
import { on } from "../state.js";

const MOST = 200;

export function startPulses(map) {
  const pulses = new Map();
  const place = ({ ring, polygon }) => {
    const points = ring.map((corner) => map.project(corner)).map(({ x, y }) => `${x},${y}`);
    polygon.setAttribute("points", points.join(" "));
  };
  on("change", ({ cells }) => {
    const view = map.getBounds();
    for (const { id, geometry } of cells) {
      const [ring] = geometry.coordinates;
      if (pulses.size >= MOST) break;
      if (pulses.has(id) || !ring.some((corner) => view.contains(corner))) continue;
      const polygon = svg("polygon", { "data-cell": id });
      polygon.onanimationend = () => {
        polygon.remove();
        pulses.delete(id);
      };
      pulses.set(id, { ring, polygon });
      place(pulses.get(id));
      byId("pulses").append(polygon);
    }
  });
  map.on("move", () => pulses.forEach(place));
}
