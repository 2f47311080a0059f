// Where the map looks: at what the address says, or else at the data.

import { html, svg } from "../base/dom.js";
import { boundsOf, metresBetween } from "../base/geometry.js";
import { on, open, same, state, update, watch } from "../base/state.js";
import { openOutline } from "../panels/panel.js";

const ANOTHER_CITY = 100_000; // metres
const PADDING = { top: 58, right: 20, bottom: 22, left: 20 }; // the search box lies along the top
const CLOSE = 14.4; // the zoom for a cell of 200 m

export function followView(map) {
  const resize = resizer(map);
  const across = () => Math.min(map.getContainer().clientWidth, map.getContainer().clientHeight);
  const view = () => {
    const { lat, lng } = map.getCenter();
    return [+map.getZoom().toFixed(2), +lat.toFixed(5), +lng.toFixed(5), across()];
  };
  const framed = Boolean(state.view);
  let reported = null;
  map.on("moveend", () => {
    if (state.status.bounds) update({ view: (reported = view()), inView: inView(map) });
  });
  watch(
    ({ view: wanted }) => wanted,
    (wanted) => {
      if (!wanted || same(wanted, reported)) return;
      resize();
      // A smaller screen than the link came from zooms out, to show as much.
      const [zoom, lat, lon, pixels] = wanted;
      map.jumpTo({ zoom: zoom + Math.min(Math.log2(across() / pixels), 0), center: [lon, lat] });
    },
  );
  const stopFollowing = followData(map, !framed);
  const reveal = (geometry, animate = true) => {
    resize();
    stopFollowing();
    const maxZoom = CLOSE - Math.log2(state.status.grid.cell_size / 200) - (across() < 500);
    map.fitBounds(boundsOf(geometry), { padding: PADDING, maxZoom, maxDuration: 1500, animate });
  };
  on("visit", reveal);
  // A link that names a cell, a region or an event, and no view, opens on that.
  let unframed = !framed && Boolean(state.cell ?? state.region ?? state.event);
  watch(
    () => openOutline()?.features[0].geometry,
    (geometry) => {
      if (!geometry) return;
      if (unframed) reveal(geometry, false);
      else if (!map.isMoving()) keepInView(map, geometry);
      unframed = false;
    },
  );
  map.addControl(wholeMapButton(map), "bottom-right");
}

function inView(map) {
  const [[west, south], [east, north]] = map.getBounds().toArray();
  const box = [Math.max(west, -180), south, Math.min(east, 180), north];
  return { bbox: box.map((degrees) => degrees.toFixed(5)).join(), zoom: +map.getZoom().toFixed(1) };
}

/** Keeps the map as large as its room. When a panel takes some of that, the rest stays in place. */
function resizer(map) {
  const room = map.getContainer();
  const measure = () => ({
    map: [room.clientWidth, room.clientHeight],
    window: [innerWidth, innerHeight],
  });
  let before = measure();
  const resize = () => {
    const [was, now] = [before, (before = measure())];
    if (same(was.map, now.map)) return;
    const shift = now.map.map((pixels, axis) => (pixels - was.map[axis]) / 2);
    map.resize();
    if (same(was.window, now.window) && !map.isMoving()) map.panBy(shift, { animate: false });
    map.redraw();
  };
  new ResizeObserver(resize).observe(room);
  return resize;
}

/** Pans to a shape only if it is out of sight. */
function keepInView(map, geometry) {
  const centre = boundsOf(geometry).getCenter();
  if (!map.getBounds().contains(centre)) map.easeTo({ center: centre });
}

/** Until the reader touches the page, or the result is called, the map follows data as it arrives. */
function followData(map, following) {
  let known = null;
  const stop = () => (following &&= !state.status.bounds);
  for (const touch of ["pointerdown", "wheel", "keydown", "popstate"]) {
    addEventListener(touch, stop, { capture: true });
  }
  watch(
    ({ status }) => [status.map_id, status.bounds],
    ([id, bounds]) => {
      if (!bounds) return;
      // An address outlives its map when another city is served on the same port.
      const elsewhere = id !== known && metresBetween(map.getCenter(), bounds) > ANOTHER_CITY;
      known = id;
      if (elsewhere && state.view) open();
      if ((following ||= elsewhere)) showAll(map, false);
    },
  );
  return stop;
}

function showAll(map, animate) {
  const { bounds } = state.status;
  if (bounds) map.fitBounds(bounds, { padding: PADDING, maxZoom: 15, linear: true, animate });
}

function wholeMapButton(map) {
  const title = "Show the whole map";
  const icon = svg(
    "svg",
    { viewBox: "0 0 29 29" },
    svg("path", { d: "M9 12V9h3M17 9h3v3M20 17v3h-3M12 20H9v-3" }),
  );
  const button = html(
    "button.whole-map",
    { title, "aria-label": title, onclick: () => showAll(map, true) },
    icon,
  );
  return { onAdd: () => html("div.maplibregl-ctrl.maplibregl-ctrl-group", button), onRemove() {} };
}
