// All that the parts of the page share: one state, and a few events.

export const state = {
  status: null, // the latest /v1/status
  polled: null, // when it came
  palette: null,
  reachable: null, // whether the server answers; null until it is known
  streaming: null, // whether the change stream is open
  tab: "layers",
  list: "regions",
  tops: {}, // the upper end of each count's scale
  outline: null, // the open cell's geometry
  // These four are the address.
  view: null,
  layer: null, // null until the user chooses one
  function: null,
  cell: null,
};

const events = new EventTarget();

/**
 * "change" {cells, bbox}: cells changed within bbox, or anywhere if it is null.
 * "visit" geometry: bring it into view.
 */
export function emit(name, detail) {
  events.dispatchEvent(new CustomEvent(name, { detail }));
}

export function on(name, listener) {
  events.addEventListener(name, (event) => listener(event.detail));
}

export function update(changes) {
  Object.assign(state, changes);
  emit("state");
}

/** Calls `react` with what `select` gives, now and whenever that differs. */
export function watch(select, react) {
  let last = null;
  const check = () => {
    const value = select(state);
    const text = JSON.stringify([value]);
    if (text === last) return;
    last = text;
    react(value);
  };
  on("state", check);
  check();
}
