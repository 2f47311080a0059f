// What is drawn over the cells: the list's features, the reader's sites, and what is open or found.

import { centreOf, collection, feature, point } from "../base/geometry.js";
import { state, watch } from "../base/state.js";
import { currentLayer } from "../layers.js";
import { openOutline } from "../panels/panel.js";
import { currentList, listed } from "../questions/list.js";
import { summaries } from "../sites/sites.js";
import { BELOW_STREETS } from "./backdrop.js";

const [INK, WHITE] = ["#1a2130", "#ffffff"];
const DOTS_UNTIL = 12.5; // the zoom below which a cell is too small to notice
const POINTS = ["==", ["geometry-type"], "Point"];
const WIDER = ["has", "wider"];
const THIN = ["interpolate", ["linear"], ["zoom"], 10, 0.4, 14, 1.3];
const COLOUR = ["get", "colour"];

/** The feature of the list that is drawn at a point of the screen. */
export function listedAt(map, at) {
  const [drawn] = map.queryRenderedFeatures(at, { layers: ["listed-0", "listed-1", "listed-3"] });
  return listed.data?.features[drawn?.properties.index];
}

export function drawShapes(map) {
  draw(map, "listed", () => [listed.data, currentLayer().name, state.palette], listShapes, [
    fill({ "fill-color": COLOUR, "fill-opacity": ["get", "opacity"] }, ["!", WIDER]),
    { ...fill({ "fill-color": "#bcb7de" }, WIDER), before: "listed-0" },
    line({ "line-color": COLOUR, "line-width": THIN }, ["!", WIDER]),
    { ...dot(COLOUR, 4.5), maxzoom: DOTS_UNTIL },
  ]);
  draw(
    map,
    "sites",
    () => [currentLayer().name, state.sites, state.sketch, summaries.data],
    siteShapes,
    [
      {
        ...fill({ "fill-color": WHITE, "fill-opacity": 0.3 }, ["==", ["geometry-type"], "Polygon"]),
      },
      ...outlined(),
      dot(INK, 4),
    ],
  );
  draw(map, "open", () => [openOutline(), state.found], openShapes, [
    line({ "line-color": INK, "line-width": 1.5, "line-dasharray": [3, 2] }, WIDER),
    ...outlined(["!", WIDER]),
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

const fill = (paint, filter) => ({ type: "fill", paint, filter, before: BELOW_STREETS });
const line = (paint, filter = true) => ({
  type: "line",
  paint,
  filter,
  layout: { "line-join": "round" },
});
const outlined = (filter) => [
  line({ "line-color": WHITE, "line-width": 5.5 }, filter),
  line({ "line-color": INK, "line-width": 2.5 }, filter),
];
const dot = (colour, radius) => ({
  type: "circle",
  filter: POINTS,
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
