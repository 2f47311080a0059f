// A function's regions: each core, the wider area around it, and the ranks of the best.

import { get } from "../api.js";
import { html } from "../dom.js";
import { collection, cornersOf, feature } from "../geometry.js";
import { currentLayer, regionColours } from "../layers.js";
import { notify } from "../notices.js";
import { latest, paced } from "../pace.js";
import { on, state, watch } from "../state.js";
import { BELOW_STREETS } from "./backdrop.js";

const MOST = 1000;
const NUMBERED = 12;

export function regionAt(map, point) {
  return map.queryRenderedFeatures(point, { layers: ["region-cores"] })[0]?.properties;
}

export function drawRegions(map) {
  addLayers(map);
  let markers = [];
  const wanted = () => currentLayer().name === "regions" && currentLayer().function;
  const load = async () =>
    wanted() ? (await get("v1/regions", { function: wanted(), limit: MOST })).features : [];
  const show = (regions) => {
    const shapes = regions.flatMap(({ geometry, properties: { area, rank, confidence } }) => [
      feature(area, { core: false }),
      feature(geometry, { core: true, rank, confidence }),
    ]);
    map.getSource("regions").setData(collection(shapes));
    markers.forEach((marker) => marker.remove());
    markers = regions
      .slice(0, NUMBERED)
      .reverse()
      .map((region) => numbered(region).addTo(map));
    const none = wanted() && !regions.length && state.status.models.topics.version;
    notify("regions", none && "No area passes both fused scores for this function.");
  };
  const draw = latest(load, show, () => {}); // the old regions stay until the server is back
  const refresh = paced(draw, 3000);
  watch(wanted, draw);
  on("change", () => wanted() && refresh());
}

function numbered({ geometry, properties }) {
  const northmost = cornersOf(geometry).reduce((a, b) => (b[1] > a[1] ? b : a));
  const element = html("span.rank", properties.rank);
  return new maplibregl.Marker({ element, anchor: "bottom" }).setLngLat(northmost);
}

function addLayers(map) {
  const colours = regionColours();
  const add = (id, type, core, paint, before) =>
    map.addLayer(
      { id, type, source: "regions", filter: ["==", ["get", "core"], core], paint },
      before,
    );
  map.addSource("regions", { type: "geojson", data: collection([]) });
  // Opaque, because the wider areas of neighbours overlap.
  add("region-areas", "fill", false, { "fill-color": colours.area }, BELOW_STREETS);
  add(
    "region-cores",
    "fill",
    true,
    { "fill-color": colours.core, "fill-opacity": 0.7 },
    BELOW_STREETS,
  );
  add("region-edges", "line", true, { "line-color": colours.core, "line-width": 1.5 });
}
