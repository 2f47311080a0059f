// What the page says over the map: that it is empty, loading or cut off.

import { byId, fill, html } from "../base/dom.js";
import { prose } from "../base/parts.js";
import { watch } from "../base/state.js";
import { ROOT } from "../server/api.js";

const notices = new Map();

/** Shows `text` until the reader dismisses it, or `topic` is given other text or none. */
export function notify(topic, text) {
  notices.get(topic)?.remove();
  if (!text) return;
  const dismiss = html("button", { "aria-label": "Dismiss", onclick: () => notify(topic) }, "×");
  notices.set(topic, html("p.notice", { "data-topic": topic }, html("span", prose(text)), dismiss));
  byId("notices").append(notices.get(topic));
}

export function startNotices() {
  watch(
    ({ status, reachable }) => status && !reachable,
    (lost) =>
      notify(
        "link",
        lost && "Landpulse is not answering. This map may be out of date; trying again.",
      ),
  );
  watch(stage, (name) => {
    byId("welcome").hidden = !name;
    if (name) fill(byId("welcome"), WELCOMES[name]());
  });
}

function stage({ status, reachable }) {
  if (!status) return reachable === false ? "unreachable" : "opening";
  if (status.cells) return null;
  return status.loading || status.places ? "building" : "empty";
}

const WELCOMES = {
  opening: () => html("h2.busy", "Loading the map"),
  unreachable: () => [
    html("h2.busy", "Landpulse is not answering"),
    html("p", "This page keeps trying."),
  ],
  building: () => [
    html("h2.busy", "Building the map"),
    html("p", "Places are arriving. Cells appear here as soon as they are scored."),
  ],
  empty: () => [
    html("h2", "This map is empty"),
    html("p", "Feed it an OpenStreetMap extract, or any table of places or check-ins:"),
    html("pre", `landpulse ingest FILE --url ${ROOT.slice(0, -1)}`),
    html("p", "Or post places and check-ins to ", html("a", { href: "docs" }, "the HTTP API"), "."),
    html("p.quiet", "The map goes there when the first data arrives. There is no need to reload."),
  ],
};
