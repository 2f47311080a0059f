// The reader's own sites and areas, and what the map says of each. They last until the tab closes.

import { point } from "../base/geometry.js";
import { open, state, update, watch } from "../base/state.js";
import { currentLayer } from "../layers.js";
import { follow } from "../server/answers.js";
import { get, ROOT } from "../server/api.js";

const KEPT = `landpulse sites ${ROOT}`;
export const PATIENCE = 120_000;
export const REACHES = {
  "": "500 m, or its own radius",
  "radius=250": "250 m around it",
  "radius=1000": "1 km around it",
  "walk=5min": "a 5-minute walk",
  "walk=10min": "a 10-minute walk",
  "walk=15min": "a 15-minute walk",
};

update(JSON.parse(sessionStorage.getItem(KEPT) ?? "{}"));
watch(
  ({ sites, reach, rankBy }) => ({ sites, reach, rankBy }),
  (kept) => {
    try {
      sessionStorage.setItem(KEPT, JSON.stringify(kept));
    } catch {
      sessionStorage.removeItem(KEPT); // too large to keep; an older list must not come back
    }
  },
);

/** The query and body that ask for a summary of the sites. */
export function summaryRequest({ sites, reach, rankBy } = state) {
  // A radius goes with each point. In the query it would widen the areas too.
  const { radius: chosen, walk } = Object.fromEntries(new URLSearchParams(reach));
  const features = sites.map(({ geometry, name, radius }) => ({
    geometry,
    properties: { name, radius: chosen ? Number(chosen) : radius },
  }));
  return {
    query: { walk, weight: rankBy ? `${rankBy}=1` : null },
    body: JSON.stringify({ features }),
  };
}

/** A Feature for each site, in their order. */
export const summaries = follow(
  ({ sites, reach, rankBy }) =>
    currentLayer().name === "sites" && sites.length && { sites, reach, rankBy },
  async (asked, { signal }) => {
    const { query, body } = summaryRequest(asked);
    const options = { body, signal, patience: PATIENCE };
    return (await get("v1/summarize", { ...query, catchments: true }, options)).features;
  },
  10_000,
);

/** The sites with their numbers, and their summaries if those have come: the best first, if ranked. */
export function ranked() {
  const all = state.sites.map((site, index) => ({
    ...site,
    number: index + 1,
    summary: summaries.data?.[index].properties,
  }));
  const rank = ({ summary }) => summary?.rank ?? all.length + 1;
  return all.sort((a, b) => rank(a) - rank(b));
}

/** Each of `added` has a `geometry`, and perhaps a `name` and a `radius`. */
export function addSites(added, changes = {}) {
  const sites = [...state.sites];
  for (const { name, ...site } of added) {
    const noun = site.geometry?.type.endsWith("Polygon") ? "Area" : "Site";
    sites.push({ ...site, name: name ?? `${noun} ${sites.length + 1}` });
  }
  open({ sites, layer: "sites", only: null, tool: null, sketch: [], ...changes });
}

/** A click on the map, while a tool is chosen. */
export function addPosition(position) {
  if (state.tool === "site") addSites([{ geometry: point(position) }]);
  else update({ sketch: [...state.sketch, position] });
}

export function finishArea() {
  const corners = state.sketch;
  if (corners.length < 3) return;
  addSites([{ geometry: { type: "Polygon", coordinates: [[...corners, corners[0]]] } }]);
}
