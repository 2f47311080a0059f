// The questions that the page answers, as tabs, and the answer to the chosen one.

import { byId, html, show } from "../base/dom.js";
import { open, state, watch } from "../base/state.js";
import { raiseSheet } from "../frame/sheets.js";
import { currentLayer, LAYERS } from "../layers.js";
import { sites } from "../sites/controls.js";
import { alive } from "./alive.js";
import { best } from "./best.js";
import { changed } from "./changed.js";
import { health, sampleRates } from "./health.js";
import { here } from "./here.js";
import { unusual } from "./unusual.js";

const QUESTIONS = {
  here: ["What is here?", here],
  best: ["Where is best?", best],
  alive: ["When is it alive?", alive],
  unusual: ["What is unusual?", unusual],
  changed: ["What has changed?", changed],
  sites: ["Compare sites", sites],
  health: ["Health", health],
};
const NAMES = Object.keys(QUESTIONS);

export function startQuestions() {
  sampleRates();
  show(byId("questions"), () => NAMES.map(tab));
  show(byId("answer"), () => {
    const layer = currentLayer();
    return html("div", { "data-key": layer.question }, QUESTIONS[layer.question][1](layer));
  });
  watch(
    () => currentLayer().question,
    (name) => {
      byId("answer").setAttribute("aria-labelledby", `tab-${name}`);
      byId("answer").scrollTop = 0;
      byId(`tab-${name}`).scrollIntoView({ inline: "center", block: "nearest" });
    },
  );
}

function tab(name, index) {
  const chosen = name === currentLayer().question;
  const onkeydown = ({ key }) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    const next = step && byId(`tab-${NAMES.at((index + step) % NAMES.length)}`);
    next?.focus();
    next?.click();
  };
  const own = {
    id: `tab-${name}`,
    role: "tab",
    "aria-selected": chosen,
    tabindex: chosen ? 0 : -1,
  };
  const attributes = { ...own, "aria-controls": "answer", onkeydown, onclick: () => ask(name) };
  return html("button", attributes, QUESTIONS[name][0]);
}

function ask(question) {
  const first = Object.keys(LAYERS).find((name) => LAYERS[name].question === question);
  // Where the panel has room of its own, an open cell stays open, to be asked the next question.
  const cell = getComputedStyle(byId("side")).visibility === "visible" ? state.cell : null;
  open({ layer: question === "here" ? null : first, only: null, tool: null, playing: false, cell });
  raiseSheet("half");
}
