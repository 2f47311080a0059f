// What the cells are read against: the loaded streets, water and green, and a basemap if there is one.

import { watch } from "../base/state.js";
import { notify } from "../frame/notices.js";
import { ROOT } from "../server/api.js";

const GROUND = { id: "ground", type: "background", paint: { "background-color": "#efefeb" } };
const PLAIN = { version: 8, sources: {}, layers: [GROUND] };
const STREETS = "loaded-streets";
const AREAS = "mapped-ground";

// Unseen layers that mark where others go, from the bottom up.
const BELOW_CELLS = "below-cells";
export const ABOVE_CELLS = "above-cells";
export const BELOW_STREETS = "below-streets";
const ABOVE_STREETS = "above-streets";

/** Resolves when the map has a style. A basemap that cannot be had, or is no style, is left out. */
export async function drawGround(map, basemap) {
  const load = (style) =>
    new Promise((resolve, reject) => {
      map.once("style.load", resolve).once("error", reject);
      map.setStyle(withMarkers(style), { diff: false });
    });
  try {
    await load(await styleOf(basemap));
  } catch {
    notify("basemap", "The basemap could not be loaded, so the map is drawn without it.");
    await load(PLAIN);
  }
}

async function styleOf(basemap) {
  if (!basemap) return PLAIN;
  if (!basemap.includes("{z}")) {
    const response = await fetch(basemap, { signal: AbortSignal.timeout(5000) });
    const { center, zoom, bearing, pitch, ...style } = await response.json();
    return style; // without its own camera
  }
  const tiles = [basemap.replace("{s}", "a").replace("{r}", "{ratio}")];
  // In grey, so that every colour on the map is data.
  const paint = { "raster-saturation": -1, "raster-opacity": 0.8 };
  return {
    ...PLAIN,
    sources: { basemap: { type: "raster", tiles, tileSize: 256, maxzoom: 19 } },
    layers: [GROUND, { id: "basemap", type: "raster", source: "basemap", paint }],
  };
}

function withMarkers({ layers, ...style }) {
  // A basemap's closing run of labels stays readable above the cells.
  const labels = layers.findLastIndex(({ type }) => type !== "symbol") + 1;
  const marker = (id) => ({ id, type: "background", layout: { visibility: "none" } });
  const markers = [BELOW_CELLS, ABOVE_CELLS, BELOW_STREETS, ABOVE_STREETS].map(marker);
  return { ...style, layers: layers.toSpliced(labels, 0, ...markers) };
}

/** Green shows through the cells. Water lies over them, so that shores are true. */
export function drawWaterAndGreen(map) {
  const areas = (id, kinds, colour, opacity) => ({
    id,
    type: "fill",
    source: AREAS,
    "source-layer": "ground",
    filter: ["in", ["get", "kind"], ["literal", kinds]],
    // Smoothed edges would show the triangles that a lake with islands is made of.
    paint: { "fill-color": colour, "fill-opacity": opacity, "fill-antialias": false },
  });
  watch(
    ({ status, reachable }) => reachable && status.ground_version,
    (version) => {
      if (!version) return;
      const tiles = [`${ROOT}v1/ground/{z}/{x}/{y}.mvt`];
      if (map.getSource(AREAS)) return map.getSource(AREAS).setTiles(tiles);
      map.addSource(AREAS, { type: "vector", tiles, maxzoom: 15 });
      map.addLayer(areas("green", ["Park", "Rural"], "#d9e8cf", 1), BELOW_CELLS);
      map.addLayer(areas("water", ["Water"], "#aad4f2", 1), BELOW_STREETS);
    },
  );
}

export function drawStreets(map) {
  watch(
    ({ status, reachable }) => reachable && status.streets_version,
    (version) => {
      if (!version) return;
      const tiles = [`${ROOT}v1/streets/{z}/{x}/{y}.mvt`];
      if (map.getSource(STREETS)) return map.getSource(STREETS).setTiles(tiles);
      map.addSource(STREETS, { type: "vector", tiles, maxzoom: 15 });
      map.addLayer(lines("street-edges", "#2a3040", 0.16, 1.2, 3), ABOVE_STREETS);
      map.addLayer(lines("street-lines", "#ffffff", 0.85, 0, 4), ABOVE_STREETS);
    },
  );
}

/** Streets up to `lowest` rank, from 0 (motorway) to 4 (footpath), `extra` pixels wider than usual. */
function lines(id, colour, opacity, extra, lowest) {
  const byRank = (values) => [
    "match",
    ["get", "rank"],
    ...values.slice(0, 4).flatMap((v, rank) => [rank, v]),
    values[4],
  ];
  const widths = (...pixels) => byRank(pixels.map((width) => width + extra * Math.min(width, 1)));
  return {
    id,
    type: "line",
    source: STREETS,
    "source-layer": "streets",
    filter: ["<=", ["get", "rank"], lowest],
    layout: { "line-join": "round" },
    paint: {
      "line-color": colour,
      "line-opacity": byRank([1, 1, 1, 0.8, 0.5].map((share) => share * opacity)),
      "line-width": [
        ...["interpolate", ["exponential", 1.5], ["zoom"]],
        ...[10, widths(1, 0.6, 0.3, 0.15, 0.1)],
        ...[14, widths(3.2, 2.6, 1.9, 1.2, 0.5)],
        ...[18, widths(14, 12, 9, 5, 1.6)],
      ],
    },
  };
}
