// The map itself: what is drawn on it, and where it looks.

import { credentials, ROOT } from "../api.js";
import { byId } from "../dom.js";
import { on, state } from "../state.js";
import { drawGround, drawStreets, drawWaterAndGreen } from "./backdrop.js";
import { drawCells } from "./cells.js";
import { reveal } from "./framing.js";
import { startPicking } from "./picking.js";
import { startPulses } from "./pulses.js";
import { drawRegions } from "./regions.js";
import { followView } from "./view.js";

export async function startMap() {
  const map = new maplibregl.Map({
    container: "map",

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
  await drawGround(map, state.status.basemap);
  drawWaterAndGreen(map);
  drawStreets(map);
  drawRegions(map);
  drawCells(map);
  startPicking(map);
  startPulses(map);
  on("visit", (geometry) => reveal(map, geometry));
  map.on("dataloading", () => byId("map").setAttribute("aria-busy", "true"));
  map.on("idle", () => byId("map").setAttribute("aria-busy", "false"));
}
