// The map itself: what is drawn on it, and where it looks.

import { byId } from "../base/dom.js";
import { state } from "../base/state.js";
import { credentials, ROOT } from "../server/api.js";
import { drawGround, drawStreets, drawWaterAndGreen } from "./backdrop.js";
import { drawCells } from "./cells.js";
import { drawNames } from "./names.js";
import { startPicking } from "./picking.js";
import { startPulses } from "./pulses.js";
import { drawShapes } from "./shapes.js";
import { followView } from "./view.js";

export async function startMap() {
  const map = new maplibregl.Map({
    container: "map",
    attributionControl: Boolean(state.status.basemap) && { compact: true },
    maxZoom: 19,
    maxPitch: 0,
    dragRotate: false,
    renderWorldCopies: false,
    trackResize: false, // `followView` does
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
  // A tile that fails is no news here: the page says so, and asks again.
  map.on("error", ({ error, tile }) => tile || console.error(error));
  followView(map);
  await drawGround(map, state.status.basemap);
  drawWaterAndGreen(map);
  drawStreets(map);
  drawShapes(map);
  drawCells(map);
  drawNames(map);
  startPicking(map);
  startPulses(map);
  map.on("dataloading", () => byId("map").setAttribute("aria-busy", "true"));
  map.on("idle", () => byId("map").setAttribute("aria-busy", "false"));
  return map;
}
