// The map's totals, whether it is live, and whose data it shows.

import { byId, fill, html } from "../dom.js";
import { count } from "../format.js";
import { watch } from "../state.js";

const LINKS = {
  connecting: "Connecting",
  lost: "Disconnected",
  waiting: "Reconnecting",
  loading: "Loading data",
  training: "Training",
  live: "Live",
};

function link({ status, reachable, streaming }) {
  if (reachable === false) return "lost";
  if (!streaming) return streaming === null ? "connecting" : "waiting";
  if (status.loading) return "loading";
  return Object.values(status.models).some((model) => model.doing) ? "training" : "live";
}

export function startMasthead() {
  watch(link, (name) => {
    byId("link").dataset.state = name;
    byId("link").textContent = LINKS[name];
  });
  watch(
    ({ status }) => status,
    (status) => {
      if (!status) return;
      const totals = { places: status.places, "check-ins": status.checkins, cells: status.cells };
      const figures = Object.entries(totals).map(([noun, n]) =>
        html("span", html("b", count(n)), ` ${noun}`),
      );
      fill(byId("totals"), figures);
      byId("simulated").hidden = !status.simulated;
      byId("attribution").textContent = credits(status).join(" · ");
    },
  );
}

function credits({ attribution, basemap }) {
  // A style names its own sources. A bare tile URL names only its host.
  const host = basemap?.includes("{z}") && basemap.split("/")[2].replace("{s}.", "");
  return host ? [...attribution, `Basemap: ${host}`] : attribution;
}
