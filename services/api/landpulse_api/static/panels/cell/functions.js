// How well the area around a cell works as each function, with the pattern's checklist.

import { html } from "../../base/dom.js";
import { leaf, score } from "../../base/format.js";
import { bar, callout } from "../../base/parts.js";
import { currentFunction, currentLayer } from "../../layers.js";

const MARKS = { holds: "✓", fails: "✕", unknown: "?" };
const CATEGORIES = 5;

export function functions({ functions: explained, cell }) {
  const scored = Object.entries(explained).filter(([, { score: pattern }]) => pattern != null);
  if (!scored.length) return null;
  const shown = currentLayer().question === "best" && currentFunction();
  return scored.map(([name, about]) => oneFunction(name, about, cell, name === shown));
}

function oneFunction(name, { title, topic, functions: parts, objection }, cell, open) {
  const overall = cell[`${name}_score`];
  const figure = (label, column) =>
    html("span", html("b", score(cell[`${name}_${column}`])), label);
  const groups = Map.groupBy(parts, ({ group }) => group);
  const weightiest = topic.categories.slice(0, CATEGORIES).map(({ category }) => leaf(category));
  return html(
    "details.function",
    // Opening the function on the map is a new default, and so a new key.
    { "data-key": `${name} ${open}`, open },
    html("summary", html("span", title), bar(overall ?? 0), html("span.figure", score(overall))),
    callout(objection?.why),
    html(
      "p.fused",
      figure("pattern", "pattern"),
      figure("topic", "topic"),
      figure("agreement", "agreement"),
      figure("disagreement", "disagreement"),
      figure("fused pattern", "fused_pattern"),
      figure("fused topic", "fused_topic"),
    ),
    [...groups].map(([group, members]) => [
      group && html("h4", group),
      members.map((part) => check(name, part)),
    ]),
    weightiest.length > 0 && [
      html("h4", "What the topic weighs most"),
      html("p.note", weightiest.join(", ")),
    ],
  );
}

function check(owner, { name, title, core, weight, state, evidence }) {
  const note = core ? "required" : !weight && "not scored";
  return html(
    "details.check",
    { "data-key": `${owner}.${name}`, "data-state": state },
    html(
      "summary",
      html("i", { role: "img", "aria-label": state }, MARKS[state]),
      title,
      note && html("small", ` ${note}`),
    ),
    html(
      "ul",
      evidence.map((line) => html("li", line)),
    ),
  );
}
