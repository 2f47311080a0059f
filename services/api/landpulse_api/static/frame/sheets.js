// On an upright phone the side and the panel are one sheet, which is low, half or fully raised.

import { on, state, watch } from "../base/state.js";

const HEIGHTS = ["low", "half", "full"];
const SWIPE = 24; // pixels

const handles = () => document.querySelectorAll(".handle");
const height = () => document.body.dataset.sheet;

/** On a wider screen this has no effect. */
export function raiseSheet(to) {
  document.body.dataset.sheet = to;
  for (const handle of handles()) handle.setAttribute("aria-expanded", to === "full");
}

export function startSheets() {
  for (const handle of handles()) {
    let from, swiped;
    handle.onpointerdown = ({ clientY, pointerId }) => {
      [from, swiped] = [clientY, false];
      handle.setPointerCapture(pointerId);
    };
    handle.onpointerup = ({ clientY }) => {
      swiped = Math.abs(from - clientY) > SWIPE;
      const next = HEIGHTS[HEIGHTS.indexOf(height()) + Math.sign(from - clientY)];
      if (swiped && next) raiseSheet(next);
    };
    // A tap waits for its click. Were the sheet to move sooner, that would land on something else.
    handle.onclick = ({ detail: clicks }) => {
      if (!(swiped && clicks)) raiseSheet(height() === "half" ? "full" : "half");
    };
  }
  // The map comes back into sight for whatever is chosen. Only a comparison needs the whole screen.
  const fit = () => raiseSheet(state.comparing ? "full" : "half");
  watch(({ cell, region, event, tool, comparing }) => [cell, region, event, tool, comparing], fit);
  on("visit", fit);
}
