// The names on the map. They are plain elements, so they need no fonts from a server and can be in
// any script.

import { byId, html } from "../base/dom.js";
import { centreOf, point } from "../base/geometry.js";
import { open, state, watch } from "../base/state.js";
import { currentLayer } from "../layers.js";
import { openOutline } from "../panels/panel.js";
import { listed, targetOf } from "../questions/list.js";
import { follow } from "../server/answers.js";
import { get } from "../server/api.js";
import { ranked } from "../sites/sites.js";
import { discs, place } from "./placing.js";

const [MOST_REGIONS, MOST_SITES] = [12, 200]; // in view
const LONGEST = 32; // letters
const AROUND_CELL = 24; // pixels kept clear, so that a small open cell is seen

const names = follow(
  ({ inView }) => inView,
  (query, options) => get("v1/names", query, options),
  30_000,
);

let written = [];

export function drawNames(map) {
  const move = () => {
    for (const { element, position, angle, offset } of written) {
      const { x, y } = map.project(position);
      element.style.translate = `calc(${x + offset[0]}px - 50%) calc(${y + offset[1]}px - 50%)`;
      element.style.rotate = `${angle}rad`;
    }
  };
  map.on("move", move);
  watch(
    ({ inView, found, sites }) => [
      [inView, found, sites, currentLayer().name],
      [names.latest?.features, listed.data, openCell()],
    ],
    () => {
      written = arrange(map);
      move();
    },
  );
}

const openCell = () => state.cell && openOutline()?.features[0].geometry;

function arrange(map) {
  const [board, wanted] = [byId("names"), labels(map)];
  board.replaceChildren(...wanted.map(({ element }) => element));
  const measured = wanted.map((label) => {
    const { textContent: text, offsetWidth: width, offsetHeight: height } = label.element;
    return { ...label, text, width, height };
  });
  const placed = place(map, measured, keptClear(map));
  board.replaceChildren(...placed.map(({ element }) => element));
  return placed;
}

function keptClear(map) {
  const [box, board] = ["query", "names"].map((id) => byId(id).getBoundingClientRect());
  const [x, y] = [box.x - board.x + box.width / 2, box.y - board.y + box.height / 2];
  const cell = openCell() && !state.found ? [map.project(centreOf(openCell()))] : [];
  return [
    ...discs(x, y, box.width, box.height),
    ...cell.map((at) => ({ ...at, r: AROUND_CELL / 2 })),
  ];
}

/** From the most to the least important. */
function labels(map) {
  const { name: layer } = currentLayer();
  const ranking = ["score", "regions"].includes(layer);
  const inView = ({ geometry }) => geometry && map.getBounds().contains(centreOf(geometry));
  const sites = layer === "sites" ? ranked().filter(inView).slice(0, MOST_SITES) : [];
  const regions =
    ranking && listed.data ? listed.data.features.filter(inView).slice(0, MOST_REGIONS) : [];
  // A basemap names its own streets and neighbourhoods.
  const wanted = ({ properties }) => (properties.region_id ? !ranking : !state.status.basemap);
  return [
    ...[state.found].filter((found) => found?.geometry.type === "Point").map(foundLabel),
    ...sites.flatMap(({ number, name, geometry }) =>
      numbered(number, name, point(centreOf(geometry))),
    ),
    ...regions.flatMap(regionLabels),
    ...(names.latest?.features ?? []).filter(wanted).map(plainLabel),
  ];
}

/** A region's "(by ...)" tells namesakes apart in a list. On a map, its place does. */
function shortened(name) {
  const letters = [...(name ?? "").replace(/ \(by .*\)$/, "")];
  return letters.length > LONGEST
    ? `${letters
        .slice(0, LONGEST - 1)
        .join("")
        .trimEnd()}…`
    : letters.join("");
}

const plainLabel = ({ geometry, properties: { name, kind } }) => ({
  element: html("span.name", { "data-kind": kind }, shortened(name)),
  geometry,
});

const foundLabel = ({ geometry, properties }) => ({
  element: html("span.name.found", shortened(properties.name)),
  geometry,
  lift: 20,
});

/** With its name or, if there is no room for that, without. */
function numbered(number, name, geometry, { onclick, lift } = {}) {
  return [name && html("span", shortened(name)), null].map((text) => ({
    element: html("span.name.numbered", { onclick }, html("span.rank", number), text),
    numbered: true,
    geometry,
    lift,
  }));
}

function regionLabels(region) {
  const { type, coordinates } = region.geometry;
  const northmost = coordinates
    .flat(type === "Polygon" ? 1 : 2)
    .reduce((a, b) => (b[1] > a[1] ? b : a));
  const { rank, name } = region.properties;
  return numbered(rank, name, point(northmost), {
    onclick: () => open(targetOf(region)),
    lift: 10,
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
