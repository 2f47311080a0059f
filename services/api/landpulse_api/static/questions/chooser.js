// Choosing among the layers of one question.

import { choices } from "../base/parts.js";
import { update } from "../base/state.js";
import { LAYERS } from "../layers.js";

export function layerChoices({ name, question }) {
  const layers = Object.entries(LAYERS).filter(([, layer]) => layer.question === question);
  const options = layers.map(([value, { title }]) => [value, title]);
  return choices("Layer", options, name, (layer) => update({ layer, playing: false }));
}
