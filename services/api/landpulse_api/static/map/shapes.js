// What is drawn over the cells: the list's features, the reader's sites, and what is open or found.

import { centreOf, collection, feature, point } from "../base/geometry.js";
import { state, watch } from "../base/state.js";
import { currentLayer } from "../layers.js";
import { openOutline } from "../panels/panel.js";
import { currentList, listed } from "../questions/list.js";
import { WIDER_AREA } from "../questions/lists.js";
import { summaries } from "../sites/sites.js";
import { BELOW_STREETS } from "./backdrop.js";

const [INK, WHITE] = ["#1a2130", "#ffffff"];
const DOTS_UNTIL = 12.5; // the zoom below which a cell is too small to notice
const WIDER = ["has", "wider"];
const VEIL = ["has", "veil"];
const COLOUR = ["get", "colour"];

/** The feature of the list that is drawn at a point of the screen. */
export function listedAt(map, at) {
  const [drawn] = map.queryRenderedFeatures(at, { layers: ["listed-0", "listed-1", "listed-4"] });
  return listed.data?.features[drawn?.properties.index];
}

export function drawShapes(map) {
  const layer = () => currentLayer().name;
  draw(map, "listed", () => [layer(), listed.data, state.palette], listShapes, [
    fill(COLOUR, ["get", "opacity"], ["!", WIDER]),
    { ...fill(WIDER_AREA, 1, WIDER), before: "listed-0" },
    line(WHITE, widths(0, 3.2), ["==", ["get", "opacity"], 0], { "line-opacity": 0.7 }),
    line(COLOUR, widths(0.4, 1.3), ["!", WIDER]),
    { ...dot(COLOUR, 4.5), maxzoom: DOTS_UNTIL },
  ]);
  draw(map, "sites", () => [layer(), state.sites, state.sketch, summaries.data], siteShapes, [
    fill(WHITE, 0.3, isA("Polygon")),
    ...outlined(true),
    dot(INK, 4),
  ]);
  draw(map, "open", () => [openOutline(), state.found], openShapes, [
    { ...fill(WHITE, 0.45, VEIL), before: undefined }, // over the streets and other regions too
    line(INK, 1.2, WIDER, { "line-dasharray": [3, 2] }),
    ...outlined(["!", ["any", WIDER, VEIL]]),
    dot(INK, 6),
  ]);
}

/** Keeps a source filled with `shapes()` as `basis()` changes. Its layers are numbered from 0. */
function draw(map, source, basis, shapes, layers) {
  map.addSource(source, { type: "geojson", data: collection([]) });
  layers.forEach(({ before, ...layer }, index) =>
    map.addLayer({ id: `${source}-${index}`, source, ...layer }, before),
  );
  watch(basis, () => map.getSource(source).setData(collection(shapes())));
}

const widths = (far, near) => ["interpolate", ["linear"], ["zoom"], 10, far, 14, near];
const isA = (type) => ["==", ["geometry-type"], type];
const fill = (colour, opacity, filter) => ({
  type: "fill",
  filter,
  paint: { "fill-color": colour, "fill-opacity": opacity },
  before: BELOW_STREETS,
});
const line = (colour, width, filter, more = {}) => ({
  type: "line",
  filter,
  paint: { "line-color": colour, "line-width": width, ...more },
  layout: { "line-join": "round" },
});
const outlined = (filter) => [line(WHITE, 5.5, filter), line(INK, 2.5, filter)];
const dot = (colour, radius) => ({
  type: "circle",
  filter: isA("Point"),
  paint: {
    "circle-color": colour,
    "circle-radius": radius,
    "circle-stroke-color": WHITE,
    "circle-stroke-width": 1.5,
  },
});

function listShapes() {
  const list = currentList();
  if (!list?.drawn || !listed.data) return [];
  const { name, question } = currentLayer();
  const shapes = listed.data.features.flatMap(({ geometry, properties }, index) => {
    const { colour } = list.describe(properties);
    const large = properties.area_m2 > 1e6; // and so may have others within it
    const look = { index, colour, opacity: list.outlined ? 0 : large ? 0.3 : 0.85 };
    return [
      feature(geometry, look),
      name === "regions" && feature(properties.area, { index, wider: true }),
      ["unusual", "changed"].includes(question) && feature(point(centreOf(geometry)), look),
    ];
  });
  return shapes.filter(Boolean).reverse(); // the first of the list on top
}

function siteShapes() {
  if (currentLayer().name !== "sites") return [];
  const catchments = summaries.data?.map(({ properties }) => properties.catchment) ?? [];
  const { sketch, sites } = state;
  return [
    ...sites.map(({ geometry }, index) => catchments[index] ?? geometry),
    sketch.length > 1 && { type: "LineString", coordinates: sketch },
    ...sketch.map(point),
  ]
    .filter(Boolean)
    .map((geometry) => feature(geometry));
}

const openShapes = () => [
  ...(openOutline()?.features ?? []),
  ...(state.found ? [feature(state.found.geometry)] : []),
];
