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

const news = () => `${state.status.version} ${state.built}`;

async function poll() {
  const [back, before] = [state.reachable === false, state.status && news()];
  try {
    const status = await get("v1/status");
    const busy = status.loading || Object.values(status.models).some(({ due }) => due);
    const built = status.settled || (state.built && !busy);
    update({
      status,
      built,
      palette: await paletteFor(status),
      reachable: true,
      polled: Date.now(),
    });
  } catch {
    update({ reachable: false });
  }
  if (back && state.reachable) emit("change", { cells: [], bbox: null });
  if (before && before !== news()) emit("news");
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
