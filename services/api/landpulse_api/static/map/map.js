// The map itself: what is drawn on it, and where it looks.

import { credentials, ROOT } from "../api.js";
import { byId } from "../dom.js";
import { on, state, update, watch } from "../state.js";
import { baseStyle, drawStreets } from "./backdrop.js";
import { drawCells } from "./cells.js";
import { clearance, reveal } from "./framing.js";
import { startPicking } from "./picking.js";
import { startPulses } from "./pulses.js";
import { drawRegions } from "./regions.js";

export async function startMap() {
  const map = new maplibregl.Map({
    container: "map",
    style: await baseStyle(state.status.basemap),
    attributionControl: Boolean(state.status.basemap) && { compact: true },
    maxZoom: 19,
    maxPitch: 0,
    dragRotate: false,
    renderWorldCopies: false,
    // The token goes to Landpulse alone, never to a basemap's server.
    transformRequest: (url) => ({
      url,
      headers: url.startsWith(`${ROOT}v1/`) ? credentials() : {},
    }),
  });
  map.touchZoomRotate.disableRotation();
  map.keyboard.disableRotation();
  map.addControl(new maplibregl.NavigationControl({ showCompass: false }), "bottom-right");
  map.addControl(new maplibregl.ScaleControl(), "bottom-left");
  // A tile that fails while the server is away is no news: the page says so, and asks again.
  map.on("error", ({ error, tile }) => tile || console.error(error));
  followView(map);
  await map.once("style.load");
  drawStreets(map);
  drawRegions(map);
  drawCells(map);
  startPicking(map);
  startPulses(map);
  on("visit", (geometry) => reveal(map, geometry));
  map.on("dataloading", () => byId("map").setAttribute("aria-busy", "true"));
  map.on("idle", () => byId("map").setAttribute("aria-busy", "false"));
}

function followView(map) {
  const view = () => {
    const { lat, lng } = map.getCenter();
    return [+map.getZoom().toFixed(2), +lat.toFixed(5), +lng.toFixed(5)];
  };
  // Until the reader touches the page, the map follows the data as that arrives.
  let following = !state.view;
  for (const touch of ["pointerdown", "wheel", "keydown", "hashchange"]) {
    addEventListener(touch, () => (following &&= !state.status.bounds), { capture: true });
  }
  map.on("moveend", () => state.status.bounds && update({ view: view() }));
  watch(
    ({ view: wanted }) => wanted,
    (wanted) => {
      if (!wanted || String(wanted) === String(view())) return;
      map.jumpTo({ zoom: wanted[0], center: [wanted[2], wanted[1]] });
    },
  );
  watch(
    ({ status }) => status.bounds,
    (bounds) => {
      if (bounds && following)
        map.fitBounds(bounds, { padding: clearance(), maxZoom: 15, animate: false });
    },
  );
}
