// The cells, as vector tiles that follow the chosen layer and every change.

import { paced } from "../base/pace.js";
import { on, same, state, update, watch } from "../base/state.js";
import { notify } from "../frame/notices.js";
import { currentLayer, extentOf } from "../layers.js";
import { ROOT } from "../server/api.js";
import { ABOVE_CELLS } from "./backdrop.js";
import { addHatch, currentLook, HATCH } from "./paint.js";

const OVER_BASEMAP = 0.72; // opacity
const GAP = 1500;
const RETRY = 3000;
const GRACE = 400; // milliseconds for which the old colours may stand in for a new layer's
const TROUBLE = {
  failed: "This layer could not be loaded. Trying again",
  old: "Part of this layer could not be loaded, or is out of date. Trying again",
};

let shown = null; // {id, look}
let coming = null;
let copies = 0;

/** The properties of the cell, or block of cells, that is drawn at a point of the screen. */
export function cellAt(map, point) {
  return shown && map.queryRenderedFeatures(point, { layers: [shown.id] })[0]?.properties;
}

export function drawCells(map) {
  addHatch(map);
  let stale = false; // in cached tiles that are out of view
  let grace = null;
  const dropOutdated = () => {
    if (shown && !same(shown.look, currentLook())) shown = remove(map, shown);
  };
  const failed = () => {
    dropOutdated();
    update({ cells: shown ? "old" : "failed" });
    setTimeout(() => state.reachable && refresh(), RETRY);
  };
  const draw = async () => {
    coming?.cancel();
    if (!currentLook()) return;
    stale = false;
    const outcome = await (coming = load(map, currentLook())).done;
    if (outcome === "failed") failed();
    if (outcome === "drawn") update({ cells: "drawn" });
  };
  const refresh = paced(async () => {
    await coming?.done;
    await draw();
  }, GAP);

  watch(currentLook, () => {
    clearTimeout(grace);
    grace = setTimeout(dropOutdated, GRACE);
    update({ cells: "loading" });
    draw();
  });
  on("change", ({ bbox }) => (!bbox || inView(map, bbox) ? refresh() : (stale = true)));
  map.on("moveend", () => stale && refresh());
  map.on("error", ({ sourceId }) => shown && sourceId === shown.id && failed());
  watch(
    ({ cells, reachable }) =>
      reachable && TROUBLE[!currentLook() && extentOf(currentLayer()).error ? "failed" : cells],
    (text) => notify("layer", text),
  );
  watch(
    ({ cells }) =>
      cells === "drawn" && same(shown.look, currentLook()) ? currentLayer().name : "",
    (name) => (map.getContainer().dataset.shows = name),
  );
}

function inView(map, [west, south, east, north]) {
  const view = map.getBounds();
  const across = west <= view.getEast() && east >= view.getWest();
  return across && south <= view.getNorth() && north >= view.getSouth();
}

/**
 * Loads an unseen copy of the cells, and swaps it in when it is whole: reloading a source would
 * blank it first. The URLs stay the same, so a tile that has not changed costs a 304.
 */
function load(map, look) {
  const copy = add(map, look);
  const { promise: done, resolve } = Promise.withResolvers();
  let asked = false;
  const listeners = Object.entries({
    sourcedataloading: ({ sourceId, tile }) => (asked ||= sourceId === copy.id && Boolean(tile)),
    render: () => asked && map.isSourceLoaded(copy.id) && finish("drawn"),
    error: ({ sourceId }) => sourceId === copy.id && finish("failed"),
  });
  function finish(outcome) {
    for (const [name, listener] of listeners) map.off(name, listener);
    if (outcome !== "drawn") remove(map, copy);
    else {
      if (shown) remove(map, shown);
      shown = reveal(map, copy);
    }
    coming = null;
    resolve(outcome);
  }
  for (const [name, listener] of listeners) map.on(name, listener);
  return { done, cancel: () => finish("cancelled") };
}

function add(map, look) {
  const id = `cells-${++copies}`;
  const fill = (name, paint) => {
    const layer = { id: name, type: "fill", source: id, "source-layer": "cells" };
    map.addLayer({ ...layer, filter: look.filter, paint }, ABOVE_CELLS);
  };
  const tiles = [`${ROOT}v1/tiles/{z}/{x}/{y}.mvt?${look.query}`];
  map.addSource(id, { type: "vector", tiles, maxzoom: 14 });
  fill(id, {
    "fill-color": look.colour,
    "fill-antialias": false,
    "fill-opacity": 0,
    "fill-opacity-transition": { duration: 0 },
  });
  if (look.hatch)
    fill(`${id}-hatch`, {
      "fill-pattern": HATCH,
      "fill-opacity": look.hatch,
      "fill-antialias": false,
    });
  return { id, look };
}

function reveal(map, copy) {
  map.setPaintProperty(copy.id, "fill-opacity", state.status.basemap ? OVER_BASEMAP : 1);
  return copy;
}

function remove(map, { id, look }) {
  if (look.hatch) map.removeLayer(`${id}-hatch`);
  map.removeLayer(id).removeSource(id);
  return null;
}
