// The city's name and totals, whether the page is live, and whose data it shows.

import { byId, show } from "../base/dom.js";
import { dotted, several } from "../base/format.js";
import { state, watch } from "../base/state.js";
import { anyFailing } from "../server/answers.js";

const LINKS = {
  connecting: "Connecting",
  lost: "Disconnected",
  waiting: "Reconnecting",
  old: "Out of date",
  loading: "Loading data",
  training: "Training",
  live: "Live",
};

function link({ status, reachable, streaming, cells }) {
  if (reachable === false) return "lost";
  if (!streaming) return streaming === null ? "connecting" : "waiting";
  if (anyFailing() || ["old", "failed"].includes(cells)) return "old";
  if (status.loading) return "loading";
  return Object.values(status.models).some((model) => model.doing) ? "training" : "live";
}

export function startMasthead() {
  watch(link, (name) => {
    byId("link").dataset.state = name;
    byId("link").textContent = LINKS[name];
  });
  watch(
    ({ status }) => status?.name,
    (name) => {
      document.querySelector("h1").textContent = name ?? "Landpulse";
      document.title = dotted(name, "Landpulse");
    },
  );
  show(byId("totals"), () => state.status && totals(state.status));
  show(byId("attribution"), () => state.status && credits(state.status));
}

const totals = ({ places, checkins, simulated }) =>
  dotted(
    several(places, "place"),
    checkins && several(checkins, simulated ? "simulated check-in" : "check-in"),
  );

export function credits({ attribution, basemap }) {
  // A style names its own sources. A bare tile URL names only its host.
  const host = basemap?.includes("{z}") && basemap.split("/")[2].replace("{s}.", "");
  const osmFirst = attribution.toSorted(
    (a, b) => /OpenStreetMap/.test(b) - /OpenStreetMap/.test(a),
  );
  return dotted(...osmFirst, host && `Basemap: ${host}`);
}
