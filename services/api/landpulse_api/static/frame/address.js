// What is on show lives in the URL's fragment, so that it can be shared and Back can return to it.

import { on, same, state, update, watch } from "../base/state.js";

const matching = (pattern) => (text) => (pattern.test(text) ? text : null);
const word = matching(/^[\w-]{1,120}$/);

const READERS = {
  view(text) {
    const [zoom, lat, lon, pixels] = text.split("/").map(parseFloat);
    const onEarth = zoom >= 0 && zoom <= 22 && Math.abs(lat) <= 90 && Math.abs(lon) <= 180;
    return onEarth ? [zoom, lat, lon, pixels > 0 ? pixels : 0] : null;
  },
  layer: word,
  function: word,
  hour: (text) => (/^\d+$/.test(text) && text < 168 ? Number(text) : null),
  since: (text) => (Date.parse(text) ? matching(/^\d{4}-\d\d-\d\d$/)(text) : null),
  only: word,
  cell: matching(/^-?\d{1,7}_-?\d{1,7}$/),
  region: word,
  event: word,
};
const GAP = 250; // milliseconds; browsers refuse to be told of a new address much more often

export function followAddress() {
  let step, written, timer;
  let visiting = false;
  const read = () => {
    clearTimeout(timer);
    const given = new URLSearchParams(location.hash.slice(1));
    const parts = Object.entries(READERS).map(([name, of]) => [name, of(given.get(name) ?? "")]);
    update({ ...Object.fromEntries(parts), found: null, comparing: false });
    [step, written] = [stepOf(state), addressOf(state)];
  };
  // Panning and scrubbing rewrite the present entry. Any other choice is a step to come back to.
  const write = () => {
    clearTimeout(timer);
    const [before, stepped] = [written, visiting || !same(step, stepOf(state))];
    [step, written, visiting] = [stepOf(state), addressOf(state), false];
    if (stepped) {
      history.replaceState(null, "", before);
      history.pushState(null, "", written);
    } else timer = setTimeout(() => history.replaceState(null, "", written), GAP);
  };
  read();
  addEventListener("popstate", read);
  watch(addressOf, () => queueMicrotask(write));
  on("visit", () => {
    visiting = true;
    queueMicrotask(write);
  });
}

const stepOf = ({ layer, function: name, since, only, cell, region, event }) => [
  ...[layer, name, since, only],
  ...[cell, region, event],
];

function addressOf(now) {
  const text = (value) => [value].flat().map(encodeURIComponent).join("/");
  const names = Object.keys(READERS).filter((name) => now[name] != null);
  return `#${names.map((name) => `${name}=${text(now[name])}`).join("&")}`;
}
