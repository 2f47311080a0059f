// A cell's land use: how likely each class is, what spoke for it, and what it was before.

import { bar, html, swatch } from "../dom.js";
import { ago, percent, words } from "../format.js";
import { colourOf } from "../layers.js";

const REASONS = 6;
const FRAGMENTS = 4;
const INPUTS = { streets: "Street layout", footprints: "Ground that places cover" };

const meter = (label, share, colour, figure) =>
  html("li", label, bar(share, colour), html("span.figure", figure));

export function probabilities({ probabilities: chances, shares, cell }) {
  if (!chances) return null;
  const ranked = (values, least) =>
    Object.entries(values)
      .filter(([, value]) => value >= least)
      .sort((a, b) => b[1] - a[1]);
  const parts = ranked(shares ?? {}, 0.05).map(([name, share]) => `${name} ${percent(share)}`);
  return [
    html(
      "ul.meters",
      ranked(chances, 0.005).map(([name, p]) =>
        meter(html("span", { title: name }, name), p, colourOf(name), percent(p)),
      ),
    ),
    parts.length > 1 && html("p.quiet", `Estimated shares of its area: ${parts.join(", ")}.`),
    cell.land_use_given && html("p.quiet", `Its given label is ${cell.land_use_given}.`),
  ];
}

export function reasons({ why, cell }) {
  if (!why) return null;
  const label = (name, note, title = name) =>
    html("span.reason", { title }, html("span", name), html("small", note));
  const weighed = [
    ...why.categories.map(({ category, where, weight }) => [
      label(category.split(" > ").at(-1), where === "cell" ? "here" : "nearby", category),
      weight,
    ]),
    ...why.other.map(({ evidence, weight }) => [
      label(INPUTS[evidence] ?? words(evidence), ""),
      weight,
    ]),
  ];
  const strongest = weighed
    .filter(([, weight]) => weight >= 0.001)
    .sort((a, b) => b[1] - a[1])
    .slice(0, REASONS);
  const fragments = why.fragments
    .slice(0, FRAGMENTS)
    .map(({ fragment }) => html("li", { title: fragment }, fragment));
  if (!strongest.length && !fragments.length) return null;
  const most = Math.max(strongest[0]?.[1] ?? 0, 0.1);
  const points = (weight) => `+${(100 * weight).toFixed(1)}`;
  return [
    strongest.length > 0 && [
      html("p.quiet", `What each adds to the confidence in ${cell.land_use}, in points.`),
      html(
        "ul.meters",
        strongest.map(([name, weight]) => meter(name, weight / most, "", points(weight))),
      ),
    ],
    fragments.length > 0 && [
      html("p.quiet", "The most telling branches of its Geo-Tree:"),
      html("ul.fragments", fragments),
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
      html("time.figure", { datetime: time, title: new Date(time).toLocaleString() }, ago(time)),
    );
  return html("ol.history", newestFirst.map(entry));
}
