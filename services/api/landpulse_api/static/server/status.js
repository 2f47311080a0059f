// Keeps the map's totals, and the colours of its classes, up to date.

import { sleep, untilVisible } from "../base/pace.js";
import { emit, state, update } from "../base/state.js";
import { get } from "./api.js";

const INTERVAL = 2000;

let coloured = null;

/** Resolves once there is a first status. */
export function followStatus() {
  return new Promise(async (resolve) => {
    for (;;) {
      if (await poll()) resolve();
      await sleep(INTERVAL);
      await untilVisible();
    }
  });
}

async function poll() {
  const back = state.reachable === false;
  try {
    const status = await get("v1/status");
    update({ status, palette: await paletteFor(status), reachable: true, polled: Date.now() });
  } catch {
    update({ reachable: false });
  }
  if (back && state.reachable) emit("change", { cells: [], bbox: null });
  return state.reachable;
}

async function paletteFor({ classes, models }) {
  // The model's classes too: one that no cell has still shows among the probabilities.
  const names = new Set([...Object.keys(classes), ...(models.land_use.about.classes ?? [])]);
  const query = [...names].sort().map((name) => ["land_use", name]);
  if (JSON.stringify(query) === coloured) return state.palette;
  const palette = await get("static/palette.json", query);
  coloured = JSON.stringify(query);
  return palette;
}
