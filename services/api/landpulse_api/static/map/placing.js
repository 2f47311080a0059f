// Finding room for names on the map. Each is taken for a row of discs, at whatever angle it lies.

import { centreOf } from "../base/geometry.js";

const AIR = 7; // pixels around a name
const ALONG = [0.5, 0.3, 0.7, 0.15, 0.85]; // where on its stretch a street's name is tried
const REPEAT = 320; // pixels between two labels with the same text

/**
 * The labels that fit, each with a `position`, an `angle` and an `offset` in pixels. A label has
 * `text`, `width`, `height` and a `geometry`: a line to lie along, or else a shape to stand over.
 * Earlier ones come first, and none covers the discs that are `taken`.
 */
export function place(map, labels, taken) {
  const { clientWidth, clientHeight } = map.getContainer();
  const within = (at, radius, end) => at > radius - AIR && at < end - radius + AIR;
  const free = ({ x, y, r }) =>
    within(x, r, clientWidth) &&
    within(y, r, clientHeight) &&
    !taken.some((other) => Math.hypot(x - other.x, y - other.y) < r + other.r);
  const placed = [];
  for (const label of labels) {
    const { text, width, height, lift = 0, numbered } = label;
    const offset = [numbered ? (width - height) / 2 : 0, -lift]; // a number marks the very spot
    const cover = ({ x, y, angle }) => discs(x + offset[0], y + offset[1], width, height, angle);
    const repeats = ({ x, y }) =>
      placed.some((other) => other.text === text && Math.hypot(x - other.x, y - other.y) < REPEAT);
    const spot = spots(map, label).find((each) => !repeats(each) && cover(each).every(free));
    if (!spot) continue;
    taken.push(...cover(spot));
    placed.push({ ...label, ...spot, offset, position: map.unproject([spot.x, spot.y]) });
  }
  return placed;
}

function spots(map, { geometry, width }) {
  if (geometry.type !== "LineString") return [{ ...map.project(centreOf(geometry)), angle: 0 }];
  const [start, end] = geometry.coordinates.map((corner) => map.project(corner));
  const [across, down] = [end.x - start.x, end.y - start.y];
  const length = Math.hypot(across, down);
  // Upright, and read from the bottom up on a street that runs north.
  const angle = ((Math.atan2(down, across) + 2.55 * Math.PI) % Math.PI) - 0.55 * Math.PI;
  const roomy = ALONG.filter((share) => Math.min(share, 1 - share) * length > 0.4 * width);
  return roomy.map((share) => ({ x: start.x + share * across, y: start.y + share * down, angle }));
}

/** Those that cover a box around a point. */
export function discs(x, y, width, height, angle = 0) {
  const steps = Math.ceil(width / height) || 1;
  return Array.from({ length: steps + 1 }, (_, step) => {
    const along = Math.max(width - height, 0) * (step / steps - 0.5);
    const r = (height + AIR) / 2;
    return { x: x + along * Math.cos(angle), y: y + along * Math.sin(angle), r };
  });
}
