// What is here: land use, places, and the labels that look wrong.

import { html } from "../base/dom.js";
import { percent } from "../base/format.js";
import { callout } from "../base/parts.js";
import { state } from "../base/state.js";
import { noModel } from "../layers.js";
import { layerChoices } from "./chooser.js";
import { legend } from "./legend.js";
import { list } from "./list.js";

const ABOUT = {
  land_use: "The likeliest use of each cell. Choose one on the map to see why.",
  places: "Shops, offices, schools, stops and the like in each cell.",
  review: "Cells where a model that was not shown the given label is sure of another.",
};

export function here(layer) {
  const wantsLandUse = layer.name === "land_use" || !state.layer;
  return [
    layerChoices(layer),
    html("p.about", ABOUT[layer.name]),
    wantsLandUse && state.status.cells > 0 && callout(noModel("land_use")),
    legend(),
    layer.name === "land_use" && quality(state.status.models.land_use.about),
    list(),
  ];
}

/** Where a model's figures of quality were measured. */
export const measuredOn = ({ name, imported }) =>
  name === "bundled" ? "in other cities" : imported ? "on its own map" : "here";

function quality(about) {
  const accuracy = about.quality?.accuracy;
  const test = `Tested ${measuredOn(about)} on labels that it was not shown`;
  return (
    accuracy != null &&
    html("p.note", `${test}, the model was right ${percent(accuracy)} of the time.`)
  );
}
