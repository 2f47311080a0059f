// Where is best: the regions of a function, and one step deeper, the scores behind them.

import { html } from "../base/dom.js";
import { score } from "../base/format.js";
import { callout, select } from "../base/parts.js";
import { open, state } from "../base/state.js";
import { currentFunction, noModel } from "../layers.js";
import { layerChoices } from "./chooser.js";
import { legend } from "./legend.js";
import { list } from "./list.js";

const EXPLANATION =
  "Two methods judge each cell. The pattern is a checklist of what the function needs, and the " +
  "topic is the mix of places that it usually has.";

export function best(layer) {
  const { functions, cells } = state.status;
  const titles = Object.entries(functions).map(([name, { title }]) => [name, title]);
  const { r } = functions[currentFunction()];
  const choose = (name) => open({ function: name, cell: state.cell });
  return [
    select("Best for", titles, currentFunction(), choose),
    layer.name !== "pattern" && cells > 0 && callout(noModel("topics")),
    legend(),
    html(
      "details.deeper",
      { open: layer.name !== "score" },
      html("summary", "How the score is made"),
      html("p.about", EXPLANATION),
      layerChoices(layer),
      html(
        "p.note",
        layer.about,
        layer.name.startsWith("fused") && r != null && ` Here R = ${score(r)}.`,
      ),
    ),
    list(),
  ];
}
