// A cell's land use: how likely each class is, what spoke for it, and what it was before.

import { html } from "../../base/dom.js";
import { leaf, percent, words } from "../../base/format.js";
import { meter, since, swatch } from "../../base/parts.js";
import { colourOf } from "../../layers.js";

const REASONS = 6;
const FRAGMENTS = 4;
const INPUTS = { streets: "Street layout", footprints: "Ground that places cover" };

export function probabilities({ probabilities: chances, shares, cell, doubt }) {
  if (!chances) return null;
  const ranked = (values, least) =>
    Object.entries(values)
      .filter(([, value]) => value >= least)
      .sort((a, b) => b[1] - a[1]);
  const parts = ranked(shares ?? {}, 0.05).map(([name, share]) => `${name} ${percent(share)}`);
  const notes = [
    doubt
      ? "As the map shows it."
      : cell.land_use_given && `Its given label is ${cell.land_use_given}.`,
    parts.length > 1 && `Estimated shares of its area: ${parts.join(", ")}.`,
  ];
  return [
    html(
      "ul.meters",
      ranked(chances, 0.005).map(([name, p]) => meter(name, p, percent(p), colourOf(name))),
    ),
    notes.some(Boolean) && html("p.note", notes.filter(Boolean).join(" ")),
  ];
}

/** Meters for the categories and inputs that weigh `least` or more. A full one weighs `full` at least. */
export function weights({ categories, other }, least, full, write) {
  const here = ({ category, where }) => [
    leaf(category),
    html("small", where === "cell" ? " here" : " nearby"),
  ];
  const strongest = [...categories, ...other]
    .filter(({ weight }) => weight >= least)
    .sort((a, b) => b.weight - a.weight)
    .slice(0, REASONS);
  const line = (reason) => {
    const name = reason.category
      ? here(reason)
      : (INPUTS[reason.evidence] ?? words(reason.evidence));
    return meter(name, reason.weight / Math.max(strongest[0].weight, full), write(reason.weight));
  };
  return strongest.length > 0 && html("ul.meters", strongest.map(line));
}

export function reasons({ why, cell, doubt }) {
  // In doubt, a case for the label would only repeat what the model was taught.
  if (!why || doubt) return null;
  const meters = weights(why, 0.001, 0.1, (weight) => `+${(100 * weight).toFixed(1)}`);
  const fragments = why.fragments.slice(0, FRAGMENTS).map(({ fragment }) => html("li", fragment));
  if (!meters && !fragments.length) return null;
  return [
    meters && [
      html("p.note", `What each adds to the confidence in ${cell.land_use}, in points:`),
      meters,
    ],
    fragments.length > 0 && [
      html("p.note", "The most telling branches of its Geo-Tree:"),
      html("ul.tags", fragments),
    ],
  ];
}

export function history({ history: labels }) {
  if (!labels.length) return null;
  const newestFirst = labels.toSorted((a, b) => new Date(b.time) - new Date(a.time));
  const entry = ({ time, land_use: name, confidence }) =>
    html(
      "li",
      swatch(colourOf(name)),
      html("span", name ?? "No land use", name && html("small", ` ${percent(confidence)}`)),
      since(time),
    );
  return html("ol.history", newestFirst.map(entry));
}
