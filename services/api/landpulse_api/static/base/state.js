// All that the parts of the page share: one state, and a few events.

export const state = {
  // What the server says.
  status: null, // the latest /v1/status
  polled: null, // when it came
  built: false, // whether the map has settled since its last load or training
  palette: null,
  reachable: null, // whether the server answers; null until that is known
  streaming: null, // whether the change stream is open
  // What the address holds. Null stands for the default.
  view: null, // zoom, latitude, longitude, and the pixels across the map's shorter side
  layer: null,
  function: null,
  hour: null, // of the week
  since: null, // a date
  only: null, // a filter of the list
  cell: null, // at most one of these three is open
  region: null,
  event: null,
  // What is on the screen.
  cells: "loading", // the layer's tiles: "loading", "drawn", "old" or "failed"
  inView: null, // the map's box and zoom
  found: null, // the search result that is marked
  playing: false, // whether the hours run on
  // The reader's own sites and areas.
  sites: [],
  reach: "", // what a point stands for: a key of REACHES
  rankBy: "",
  comparing: false,
  tool: null, // "site" or "area", while clicks on the map add one
  sketch: [], // the corners of an area so far
};

const events = new EventTarget();

/**
 * "change" {cells, bbox}: cells changed within bbox, or anywhere if it is null.
 * "news": something else did, such as a region, an event or the sources of a place.
 * "visit" geometry: bring it into view.
 */
export function emit(name, detail) {
  events.dispatchEvent(new CustomEvent(name, { detail }));
}

export function on(name, listener) {
  events.addEventListener(name, (event) => listener(event.detail));
}

export function update(changes = {}) {
  Object.assign(state, changes);
  emit("state");
}

/** Opens one thing in the panel, or nothing, in place of what was there. */
export function open(changes = {}) {
  update({ cell: null, region: null, event: null, comparing: false, ...changes });
}

/** Calls `react` with what `select` gives, now and whenever that differs. */
export function watch(select, react) {
  let last = Symbol("nothing yet");
  const check = () => {
    const value = select(state);
    if (!same(value, last)) react((last = value));
  };
  on("state", check);
  check();
}

/** Whether two JSON values are equal. */
export function same(one, other) {
  if (Object.is(one, other)) return true;
  if (!one || !other || typeof one !== "object" || typeof other !== "object") return false;
  const keys = Object.keys(one);
  return keys.length === Object.keys(other).length && keys.every((k) => same(one[k], other[k]));
}
