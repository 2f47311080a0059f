// What has changed: openings, closures and their effects since a date.

import { html } from "../base/dom.js";
import { state, update } from "../base/state.js";
import { layerChoices } from "./chooser.js";
import { legend } from "./legend.js";
import { list } from "./list.js";
import { currentSince } from "./lists.js";

export function changed(layer) {
  return [
    layerChoices(layer),
    layer.name === "recent"
      ? html("p.about", "Cells whose land use has changed on this map, by new data or a new model.")
      : filters(),
    legend(),
    list(),
  ];
}

function filters() {
  const date = html("input", {
    type: "date",
    required: true,
    min: "1970-01-01",
    max: "9999-12-31",
    value: currentSince(),
    onchange: ({ target }) => target.validity.valid && update({ since: target.value }),
  });
  const real = html("input", {
    type: "checkbox",
    checked: state.only === "city",
    onchange: ({ target }) => update({ only: target.checked ? "city" : null }),
  });
  return [
    html("label.field", "Changes since", date),
    html("label.check-box", real, "Leave out what only looks like better mapping"),
  ];
}
