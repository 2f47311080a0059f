// A function's regions: each core, the wider area around it, and the ranks of the best.

import { get } from "../api.js";
import { html } from "../dom.js";
import { collection, cornersOf, feature } from "../geometry.js";
import { currentLayer, noteOn, regionColours } from "../layers.js";
import { notify } from "../notices.js";
import { latest, paced } from "../pace.js";
import { on, watch } from "../state.js";
import { BELOW_STREETS } from "./backdrop.js";

const MOST = 1000;
const NUMBERED = 12;

export function regionAt(map, point) {
  return map.queryRenderedFeatures(point, { layers: ["region-cores"] })[0]?.properties;
}

export function drawRegions(map) {
  addLayers(map);
  let markers = [];
  const wanted = () => ["regions", "score"].includes(currentLayer().name) && currentLayer().function;
  const load = async () =>
    wanted() ? (await get("v1/regions", { function: wanted(), limit: MOST })).features : [];
  const show = (regions) => {
    const shapes = regions.flatMap(({ geometry, properties: { area, rank, name, confidence } }) => [
      feature(area, { core: false }),
      feature(geometry, { core: true, rank, name, confidence }),
    ]);
    map.getSource("regions").setData(collection(shapes));
    markers.forEach((marker) => marker.remove());
    markers = regions
      .slice(0, NUMBERED)
      .reverse()
      .map((region) => numbered(region).addTo(map));
  };
  const draw = latest(load, show, () => {}); // the old regions stay until the server is back
  const refresh = paced(draw, 3000);
  watch(wanted, draw);
  watch(
    () => wanted() && noteOn(wanted()),
    (note) => notify("regions", note),
  );
  // Over the scores, only the edges are drawn.
  watch(
    () => currentLayer().name === "regions",
    (filled) => {
      map.setPaintProperty("region-areas", "fill-opacity", filled ? 1 : 0);
      map.setPaintProperty("region-cores", "fill-opacity", filled ? 0.7 : 0);
    },
  );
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
  add("region-cores", "fill", true, { "fill-color": colours.core }, BELOW_STREETS);
  add("region-edges", "line", true, { "line-color": colours.core, "line-width": 1.5 });
}
