// The panel that shows one thing: a cell, a region, an unusual event, or the sites side by side.
//
// Each subject has an `answer` to wait for, a `heading` and a `body` to draw from its data, and
// perhaps an `outline` for the map.

import { byId, html, show } from "../base/dom.js";
import { open, state, update, watch } from "../base/state.js";
import { answered } from "../server/answers.js";
import { cell } from "./cell/cell.js";
import { comparison } from "./comparison.js";
import { event } from "./event.js";
import { region } from "./region.js";

const SUBJECTS = { cell, region, event, comparing: comparison };

function kind() {
  const name = Object.keys(SUBJECTS).find((each) => state[each]);
  return name === "comparing" && !state.sites.length ? undefined : name;
}

/** The shape of what is open, once that is known. */
export const openOutline = () => SUBJECTS[kind()]?.outline?.();

export function startPanel() {
  const heading = () => {
    const { answer, heading: of, noun } = SUBJECTS[kind()] ?? {};
    return answer?.data ? of(answer.data) : { title: noun };
  };
  show(byId("title"), () => [
    heading().mark,
    html("span", heading().title),
    html("small", heading().figure),
  ]);
  show(byId("facts"), () => heading().facts);
  show(byId("details"), () => {
    const { answer, body, controls } = SUBJECTS[kind()] ?? {};
    return answer && [controls?.(), answered(answer, body)];
  });
  watch(
    () => Boolean(SUBJECTS[kind()]?.answer.data) && heading().title,
    (title) => {
      byId("panel").setAttribute("aria-busy", !title && !SUBJECTS[kind()]?.answer.error);
      byId("spoken").textContent = title || "";
    },
  );
  followFocus();
  byId("close").onclick = () => open();
  addEventListener("keydown", ({ key }) => {
    if (key !== "Escape" || document.querySelector(":popover-open")) return;
    if (state.tool) update({ tool: null, sketch: [] });
    else open();
  });
}

/** The focus moves into a panel that a button opened, and goes back when that closes. */
function followFocus() {
  const panel = byId("panel");
  let opener = null;
  watch(
    () => kind() && [kind(), state[kind()]],
    (subject) => {
      const focused = document.activeElement;
      const inside = panel.contains(focused);
      if (!inside) opener = focused;
      panel.hidden = !subject;
      document.body.dataset.panel = subject?.[0] ?? "";
      byId("details").scrollTop = 0;
      // On the map the focus stays, so that the arrows can walk on to the next cell.
      if (subject && focused.matches("button")) byId("title").focus();
      if (!subject && inside) {
        (opener?.checkVisibility() ? opener : document.querySelector("#map canvas"))?.focus();
      }
    },
  );
}
