// The cells, as vector tiles that follow the chosen layer and every change.

import { ROOT } from "../api.js";
import { currentLayer, faded, stopsOf, SURE, UNSURE } from "../layers.js";
import { paced } from "../pace.js";
import { on, state, watch } from "../state.js";
import { ABOVE_CELLS } from "./backdrop.js";

const WHITE = "#ffffff";
const BLANK = "rgba(120,128,140,0.14)"; // a cell with places, and no value on this layer
const OVER_BASEMAP = 0.72; // opacity
const GAP = 1500;
const RETRY = 5000;

let shown = null;
let coming = null;
let copies = 0;

/** The properties of the cell, or block of cells, that is drawn at a point of the screen. */
export function cellAt(map, point) {
  return shown ? map.queryRenderedFeatures(point, { layers: [shown] })[0]?.properties : undefined;
}

export function drawCells(map) {
  let stale = false; // in cached tiles that are out of view
  const draw = async () => {
    stale = false;
    if (!(await redraw(map))) setTimeout(() => state.reachable && refresh(), RETRY);
  };
  const refresh = paced(async () => {
    await coming?.done;
    await draw();
  }, GAP);
  const look = () => [currentLayer().name, currentLayer().column, colours(currentLayer())];
  watch(look, draw);
  on("change", ({ bbox }) => (!bbox || inView(map, bbox) ? refresh() : (stale = true)));
  map.on("moveend", () => stale && refresh());
}

function inView(map, [west, south, east, north]) {
  const view = map.getBounds();
  const across = west <= view.getEast() && east >= view.getWest();
  return across && south <= view.getNorth() && north >= view.getSouth();
}

/**
 * Loads an unseen copy of the cells, and swaps it in when it is whole: reloading a source would
 * blank it first. The URLs stay the same, so a tile that has not changed costs a 304.
 * Resolves to false if a tile failed, and then the old copy stays.
 */
function redraw(map) {
  coming?.finish(false, true);
  const layer = currentLayer();
  const id = `cells-${++copies}`;
  const fields = new Set(["places", layer.column]);
  if (layer.scale === "classes") fields.add("land_use_confidence");
  const tiles = [`${ROOT}v1/tiles/{z}/{x}/{y}.mvt?fields=${[...fields]}`];
  map.addSource(id, { type: "vector", tiles, maxzoom: 14 });
  const paint = {
    "fill-color": colours(layer),
    "fill-outline-color": [
      "interpolate",
      ["linear"],
      ["zoom"],
      12,
      faded(WHITE, 0.01),
      15,
      faded(WHITE, 0.3),
    ],
    "fill-opacity": 0,
    "fill-opacity-transition": { duration: 0 },
  };
  const placed = ["to-boolean", ["get", "places"]];
  const filter = ["count", "regions"].includes(layer.scale)
    ? placed
    : ["any", placed, ["has", layer.column]];
  map.addLayer(
    { id, type: "fill", source: id, "source-layer": "cells", filter, paint },
    ABOVE_CELLS,
  );

  const { promise: done, resolve } = Promise.withResolvers();
  let asked = false;
  const listeners = {
    sourcedataloading: ({ sourceId, tile }) => (asked ||= sourceId === id && Boolean(tile)),
    render: () => asked && map.isSourceLoaded(id) && finish(true),
    error: ({ sourceId }) => sourceId === id && finish(false),
  };
  function finish(whole, superseded = false) {
    for (const [name, listener] of Object.entries(listeners)) map.off(name, listener);
    const spare = whole ? shown : id;
    if (spare) map.removeLayer(spare).removeSource(spare);
    if (whole) {
      map.setPaintProperty((shown = id), "fill-opacity", state.status.basemap ? OVER_BASEMAP : 1);
      map.getContainer().dataset.shows = layer.name;
    }
    coming = null;
    resolve(whole || superseded);
  }
  for (const [name, listener] of Object.entries(listeners)) map.on(name, listener);
  coming = { done, finish };
  return done;
}

function colours(layer) {
  const value = ["get", layer.column];

  const ramp = (input) => ["interpolate", ["linear"], input, ...stopsOf(layer).flat()];
  if (layer.scale === "regions") return BLANK;
  if (layer.scale === "count")
    return ["case", [">", ["coalesce", value, 0], 0], ramp(["log10", value]), BLANK];
  if (layer.scale !== "classes") return ["case", ["has", layer.column], ramp(value), BLANK];
  const { classes } = state.palette;
  if (!classes.length) return BLANK;
  const stop = ({ confidence, opacity }) => [
    confidence,
    ["match", value, ...classes.flatMap(([name, colour]) => [name, faded(colour, opacity)]), BLANK],
  ];
  const confidence = ["coalesce", ["get", "land_use_confidence"], 0];
  return ["interpolate", ["linear"], confidence, ...stop(UNSURE), ...stop(SURE)];
}
