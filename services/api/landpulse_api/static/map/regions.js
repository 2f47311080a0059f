// A function's regions: each core, the wider area around it, and the ranks of the best.

import { get } from "../api.js";
import { html } from "../dom.js";
import { boundsOf, collection, feature } from "../geometry.js";
import { currentLayer, stopsOf } from "../layers.js";
import { notify } from "../notices.js";
import { latest, paced } from "../pace.js";
import { on, state, watch } from "../state.js";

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
  const element = html("span.rank", properties.rank);
  const marker = new maplibregl.Marker({ element }).setLngLat(boundsOf(geometry).getCenter());
  return marker;
}

function addLayers(map) {
  const ink = state.palette.sequential.at(-2);
  const byConfidence = [
    "interpolate",
    ["linear"],
    ["get", "confidence"],
    ...stopsOf({ scale: "score" }).flat(),
  ];
  const [core, area] = [
    ["get", "core"],
    ["!", ["get", "core"]],
  ];
  const add = (id, type, filter, paint, before) =>
    map.addLayer({ id, type, source: "regions", filter, paint }, before);
  map.addSource("regions", { type: "geojson", data: collection([]) });
  add("region-areas", "fill", area, {
    "fill-color": state.palette.sequential[2],
    "fill-opacity": 0.25,
  });
  add("region-cores", "fill", core, { "fill-color": byConfidence, "fill-opacity": 0.75 });
  add("region-edges", "line", core, { "line-color": ink, "line-width": 1.2 });
}
