// A cell whose given label the model doubts: both opinions, and what speaks against the label.

import { html } from "../../base/dom.js";
import { percent } from "../../base/format.js";
import { swatch } from "../../base/parts.js";
import { colourOf } from "../../layers.js";
import { weights } from "./label.js";

const LEAST_ODDS = 1.05;

export function opinions({ doubt, cell }) {
  if (!doubt) return null;
  const opinion = (who, name, confidence) =>
    html(
      "li",
      html("small", who),
      html("b", swatch(colourOf(name)), name, confidence != null && ` ${percent(confidence)}`),
    );
  const drawn = `The map shows ${cell.land_use}, at ${percent(cell.land_use_confidence)}`;
  return [
    html(
      "ul.opinions",
      opinion("The given label", doubt.official),
      opinion("The model, not shown that label", doubt.predicted, doubt.confidence),
    ),
    cell.land_use &&
      html(
        "p.note",
        cell.land_use === doubt.official
          ? `${drawn}. Its model has learnt from that very label, so this does not confirm it.`
          : `${drawn}, even though its model has learnt from that label.`,
      ),
  ];
}

export function reasonsToDoubt({ doubt, why }) {
  if (!doubt) return null;
  const { official, predicted } = doubt;
  const odds = (weight) => `×${Math.exp(weight).toFixed(weight < 2.3 ? 1 : 0)}`;
  const meters = weights(doubt, Math.log(LEAST_ODDS), 1, odds);
  const alike = why?.similar ?? [];
  const labelled = (name) => alike.filter(({ land_use: label }) => label === name).length;
  const precedents =
    `Of the ${alike.length} labelled cells most like this one, ${labelled(predicted)} ` +
    `have the label ${predicted} and ${labelled(official) || "none"} ${official}.`;
  return [
    alike.length > 0 && html("p", precedents),
    meters
      ? [
          html("p.note", `How much each raises the odds of ${predicted} against ${official}:`),
          meters,
        ]
      : html("p.note", `No one thing here speaks for ${predicted} by itself.`),
  ];
}
