// Changed cells flash. They are drawn over the map in SVG, so that it need not repaint for them.

import { byId, svg } from "../base/dom.js";
import { on } from "../base/state.js";
import { currentLayer } from "../layers.js";

const MOST = 400;
const CROWD = 20; // when a whole district is rescored, it only shimmers

export function startPulses(map) {
  const pulses = new Map();
  const place = ({ ring, polygon }) => {
    const points = ring.map((corner) => map.project(corner)).map(({ x, y }) => `${x},${y}`);
    polygon.setAttribute("points", points.join(" "));
  };
  on("change", ({ cells }) => {
    const [view, { column, scale }] = [map.getBounds(), currentLayer()];
    if (scale === "none") return; // a flash would pass for one of the list's shapes
    const seen = cells.filter(
      ({ id, geometry, properties }) =>
        !pulses.has(id) &&
        (properties.places || properties[column]) &&
        geometry.coordinates[0].some((corner) => view.contains(corner)),
    );
    for (const { id, geometry } of seen.slice(0, MOST - pulses.size)) {
      const [ring] = geometry.coordinates;
      const polygon = svg(seen.length > CROWD ? "polygon.faint" : "polygon", { "data-cell": id });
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
