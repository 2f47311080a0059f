// The names on the map. They are plain elements, so they need no fonts from a server and can be in
// any script. Each is written only if it covers none before it.

import { byId, html } from "../base/dom.js";
import { centreOf } from "../base/geometry.js";
import { open, state, watch } from "../base/state.js";
import { currentLayer } from "../layers.js";
import { listed, targetOf } from "../questions/list.js";
import { follow } from "../server/answers.js";
import { get } from "../server/api.js";
import { ranked } from "../sites/sites.js";

const NUMBERED = 12; // regions in view
const MOST_SITES = 200;
const AIR = 7; // pixels around a name
const ALONG = [0.5, 0.3, 0.7, 0.15, 0.85]; // where on its stretch a street's name is tried
const REPEAT = 320; // pixels between two labels of one street

const names = follow(
  ({ inView }) => inView,
  (query, options) => get("v1/names", query, options),
  30_000,
);

let written = []; // {element, position, angle, lift}

export function drawNames(map) {
  const move = () => {
    for (const { element, position, angle, lift } of written) {
      const { x, y } = map.project(position);
      element.style.transform = `translate(${x}px, ${y - lift}px) translate(-50%, -50%) rotate(${angle}rad)`;
    }
  };
  map.on("move", move);
  watch(
    ({ inView, found, sites }) => [
      inView,
      found,
      sites,
      names.latest,
      currentLayer().name,
      listed.data,
    ],
    () => {
      written = arrange(map, candidates(map));
      move();
    },
  );
}

/** From the most to the least important. */
function candidates(map) {
  const { name: layer } = currentLayer();
  const inView = ({ geometry }) => geometry && map.getBounds().contains(centreOf(geometry));
  const numbered = (number, name, geometry, onclick) => [
    {
      element: html(
        "span.name.numbered",
        { onclick },
        html("span.rank", number),
        html("span", name),
      ),
      geometry,
    },
    { element: html("span.name.numbered", { onclick }, html("span.rank", number)), geometry },
  ];
  const ranking = ["score", "regions"].includes(layer);
  const regions = ranking ? (listed.data?.features.filter(inView).slice(0, NUMBERED) ?? []) : [];
  const sites = layer === "sites" ? ranked().filter(inView).slice(0, MOST_SITES) : [];
  const found = state.found?.geometry.type === "Point" ? [state.found] : [];
  // A basemap names its own streets and neighbourhoods.
  const plain = (names.latest?.features ?? []).filter(({ properties }) =>
    properties.region_id ? !ranking : !state.status.basemap,
  );
  return [
    ...found.map(({ geometry, properties }) => ({
      element: html("span.name.found", properties.name),
      geometry,
      lift: 20,
    })),
    ...sites.flatMap(({ number, name, geometry }) => numbered(number, name, geometry)),
    ...regions.flatMap((region) => {
      const { rank, name } = region.properties;
      const top = { type: "Point", coordinates: northmost(region.geometry) };
      return numbered(rank, name, top, () => open(targetOf(region))).map((one) => ({
        ...one,
        lift: 12,
      }));
    }),
    ...plain.map(({ geometry, properties: { name, kind } }) => ({
      element: html("span.name", { "data-kind": kind }, name),
      geometry,
      street: kind === "street",
    })),
  ];
}

const northmost = ({ type, coordinates }) =>
  coordinates.flat(type === "Polygon" ? 1 : 2).reduce((a, b) => (b[1] > a[1] ? b : a));

function arrange(map, wanted) {
  const board = byId("names");
  board.replaceChildren(...wanted.map(({ element }) => element));
  const sizes = wanted.map(({ element }) => [element.offsetWidth, element.offsetHeight]);
  const [right, bottom] = [board.clientWidth, board.clientHeight];
  const [box, origin] = [byId("query"), board].map((element) => element.getBoundingClientRect());
  const [left, top] = [box.x - origin.x, box.y - origin.y];
  const taken = discs(left + box.width / 2, top + box.height / 2, 0, box.width, box.height);
  const placed = [];
  const free = ({ x, y, r }) =>
    x > r - AIR &&
    x < right - r + AIR &&
    y > r - AIR &&
    y < bottom - r + AIR &&
    !taken.some((other) => Math.hypot(x - other.x, y - other.y) < r + other.r);
  wanted.forEach(({ element, geometry, street, lift = 0 }, index) => {
    const repeats = ({ x, y }) =>
      placed.some(
        (other) =>
          other.element.textContent === element.textContent &&
          Math.hypot(x - other.x, y - other.y) < REPEAT,
      );
    const discsAt = ({ x, y, angle }) => discs(x, y - lift, angle, ...sizes[index]);
    const spots = street
      ? alongStreet(map, geometry, sizes[index][0])
      : [{ ...map.project(centreOf(geometry)), angle: 0 }];
    const spot = spots.find((each) => !repeats(each) && discsAt(each).every(free));
    if (!spot) return element.remove();
    taken.push(...discsAt(spot));
    placed.push({ ...spot, element, lift, position: map.unproject([spot.x, spot.y]) });
  });
  return placed;
}

function alongStreet(map, { coordinates }, width) {
  const [start, end] = coordinates.map((corner) => map.project(corner));
  const [across, down] = [end.x - start.x, end.y - start.y];
  const length = Math.hypot(across, down);
  // Upright, and read from the bottom up on a street that runs north.
  const angle = ((Math.atan2(down, across) + 2.55 * Math.PI) % Math.PI) - 0.55 * Math.PI;
  return ALONG.filter((share) => Math.min(share, 1 - share) * length > 0.4 * width).map(
    (share) => ({
      x: start.x + share * across,
      y: start.y + share * down,
      angle,
    }),
  );
}

/** A row of discs that covers a name, at whatever angle. */
function discs(x, y, angle, width, height) {
  const steps = Math.ceil(width / height) || 1;
  return Array.from({ length: steps + 1 }, (_, step) => {
    const along = Math.max(width - height, 0) * (step / steps - 0.5);
    return {
      x: x + along * Math.cos(angle),
      y: y + along * Math.sin(angle),
      r: (height + AIR) / 2,
    };
  });
}

/** Writes the names that are on the screen onto a canvas. */
export function writeNames(pen) {
  const board = byId("names").getBoundingClientRect();
  for (const { element, angle } of written) {
    const { x, y, width, height } = element.getBoundingClientRect();
    const { fontStyle, fontWeight, fontSize, fontFamily, color } = getComputedStyle(element);
    const text = [...element.childNodes].map((part) => part.textContent).join(". ");
    pen.save();
    pen.translate(x - board.x + width / 2, y - board.y + height / 2);
    pen.rotate(angle);
    const font = `${fontStyle} ${fontWeight} ${fontSize} ${fontFamily}`;
    Object.assign(pen, { font, textAlign: "center", lineJoin: "round", lineWidth: 3 });
    Object.assign(pen, { fillStyle: color, strokeStyle: "#ffffffe0" });
    pen.strokeText(text, 0, 0);
    pen.fillText(text, 0, 0);
    pen.restore();
  }
}
