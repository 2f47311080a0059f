// What each layer shows, and its scale. The map, the legend and the tooltip all read this.

import { percent, score, several } from "./format.js";
import { state } from "./state.js";

export const LAYERS = {
  land_use: { title: "Land use", scale: "classes", about: "The likeliest use of each cell." },
  checkins: {
    title: "Activity",
    scale: "count",
    noun: "check-in",
    about: "Check-ins in each cell. A grey one has places only.",
  },
  places: { title: "Places", scale: "count", noun: "place", about: "Places in each cell." },
  score: {
    title: "Score",
    scale: "score",
    about: "How much of the function is nearby, and how well it fits. The best regions are numbered.",
  },
  regions: {
    title: "Regions",
    scale: "regions",
    about: "Where both fused scores pass. The best are numbered.",
  },
  pattern: {
    title: "Pattern",
    scale: "score",
    about: "How much of the function's checklist the places and streets nearby satisfy.",
  },
  topic: {
    title: "Topic",
    scale: "score",
    about: "How much the mix of places nearby, weighted by visitors, resembles the function.",
  },
  agreement: {
    title: "Agreement",
    scale: "score",
    about: "High only where the pattern and the topic both find the function.",
  },
  disagreement: {
    title: "Disagreement",
    scale: "balance",
    about: "The topic score against the best pattern score nearby.",
  },
  fused_pattern: {
    title: "Fused pattern",
    scale: "score",
    about: "The pattern score, drawn towards the topic as far as the two correlate.",
  },
  fused_topic: {
    title: "Fused topic",
    scale: "score",
    about: "The topic score, drawn towards the pattern as far as the two correlate.",
  },
};

export const UNSURE = { confidence: 0.25, opacity: 0.3 };
export const SURE = { confidence: 1, opacity: 0.95 };
const NO_CLASS = "#c5c9d0";

export const ofFunction = (name) => !["classes", "count"].includes(LAYERS[name].scale);

export function currentFunction() {
  const names = Object.keys(state.status.functions);
  return [state.function, "shopping_plaza", names[0]].find((name) => names.includes(name)) ?? null;
}

/** The chosen layer; until there is one, the first that has something to show. */
export function currentLayer() {
  const { classes, checkins } = state.status;
  const chosen =
    Object.hasOwn(LAYERS, state.layer) && (currentFunction() || !ofFunction(state.layer));
  const fallback = Object.keys(classes).length ? "land_use" : checkins ? "checkins" : "places";
  const name = chosen ? state.layer : fallback;
  const layer = { name, ...LAYERS[name], function: ofFunction(name) ? currentFunction() : null };
  const column = layer.function ? `${layer.function}_${name}` : name;
  return { ...layer, column: name === "regions" ? "places" : column };
}

export const colourOf = (landUse) => new Map(state.palette.classes).get(landUse) ?? NO_CLASS;

export const regionColours = () => ({
  core: state.palette.diverging.at(-1),
  area: state.palette.diverging.at(-3),
});

export const faded = (colour, opacity) =>
  `rgba(${colour.match(/\w\w/g).map((channel) => parseInt(channel, 16))},${opacity})`;

/** Evenly spaced [value, colour] stops. A count's value is its logarithm. */
export function stopsOf({ scale, column }) {
  const balance = scale === "balance";
  const ramp = balance ? state.palette.diverging : state.palette.sequential;
  const [low, high] = scale === "count" ? [0, Math.log10(state.tops[column] ?? 10)] : [-balance, 1];
  return ramp.map((colour, index) => {
    const value = low + ((high - low) * index) / (ramp.length - 1);
    // Most of a city scores nothing, and should recede.
    return [value, faded(colour, scale !== "count" && !value ? 0.4 : 0.92)];
  });
}

/** Why a function's regions are missing or say little, as a sentence. */
export function noteOn(name) {
  const note = state.status.notes[name];
  return note && `${state.status.functions[name].title}: ${note}.`;
}

/** A cell's value on a layer, in words. */
export function describe({ scale, column, noun, title }, cell) {
  const value = cell[column];
  if (scale === "classes") {
    return value ? `${value}, ${percent(cell.land_use_confidence)}` : "No land use yet";
  }
  if (scale === "regions") return several(Math.round(value), "place");
  return scale === "count" ? several(Math.round(value), noun) : `${title} ${score(value)}`;
}
