// What each layer shows, and which question it answers. The map, the legend and the lists read this.

import { hourOfWeek, percent, score, sentence, several } from "./base/format.js";
import { state } from "./base/state.js";
import { get } from "./server/api.js";
import { follow } from "./server/answers.js";

const LAND_USE = { scale: "classes", column: "land_use" };
const BACKDROP = { scale: "none", column: "places" };
const counted = (column, noun) => ({ scale: "count", column, noun });
const scored = (title, about) => ({ question: "best", scale: "score", title, about });

export const LAYERS = {
  land_use: { question: "here", title: "Land use", ...LAND_USE },
  places: { question: "here", title: "Places", ...counted("places", "place") },
  review: { question: "here", title: "Labels in doubt", ...BACKDROP },

  score: scored("Score", "How much of the function is nearby, and how well it fits."),
  regions: { ...scored("Regions", "Where both fused scores pass."), ...BACKDROP },
  pattern: scored("Pattern", "How much of the function's checklist the places and streets meet."),
  topic: scored("Topic", "How much the mix of places nearby resembles the function."),
  agreement: scored("Agreement", "High only where the pattern and the topic both find it."),
  disagreement: {
    ...scored("Disagreement", "The topic score against the best pattern score nearby."),
    scale: "balance",
  },
  fused_pattern: scored("Fused pattern", "The pattern, drawn towards the topic as they correlate."),
  fused_topic: scored("Fused topic", "The topic, drawn towards the pattern as they correlate."),

  hour: { question: "alive", title: "By hour", ...counted("hour_checkins", "check-in") },
  rhythm: { question: "alive", title: "Rhythm", scale: "classes", column: "rhythm" },
  checkins: { question: "alive", title: "In all", ...counted("checkins", "check-in") },

  unusual: { question: "unusual", title: "Unusual activity", ...BACKDROP },

  changed: { question: "changed", title: "Cells", ...BACKDROP },
  changed_regions: { question: "changed", title: "Regions", ...BACKDROP },
  recent: { question: "changed", title: "New labels", ...BACKDROP },

  sites: { question: "sites", title: "Land use", ...LAND_USE },
  health: { question: "health", title: "Land use", ...LAND_USE },
};

export const BLANK = "#dfdfda"; // a cell with places, and no value on this layer
/** Hatching sets in below the first confidence, and is full at the second. */
export const UNSURE = { from: 0.75, full: 0.4 };

export function currentFunction() {
  const names = Object.keys(state.status.functions);
  return [state.function, "shopping_plaza", names[0]].find((name) => names.includes(name));
}

/** The chosen layer; until there is one, the first that has something to show. */
export function currentLayer() {
  const fallback = Object.keys(state.status.classes).length ? "land_use" : "places";
  const name = Object.hasOwn(LAYERS, state.layer) ? state.layer : fallback;
  return { name, column: `${currentFunction()}_${name}`, ...LAYERS[name] };
}

export const week = follow(
  () => currentLayer().name === "hour",
  (_, options) => get("v1/week", null, options),
  10_000,
);

/** The chosen hour of the week, or else the busiest. */
export function currentHour() {
  return state.hour ?? week.data?.hours.indexOf(Math.max(...week.data.hours));
}

const busiest = follow(
  () => ["places", "checkins"].includes(currentLayer().name) && currentLayer().column,
  async (column, options) => {
    const { features } = await get("v1/cells", { sort: `-${column}`, limit: 1 }, options);
    return { most: features[0]?.properties[column] ?? 0 };
  },
);

/** The answer that holds the `most` of a count, where its scale ends. */
export const extentOf = ({ name }) => (name === "hour" ? week : busiest);

/** Evenly spaced [value, colour] stops, if they are known yet. A count's value is its logarithm. */
export function stopsOf(layer) {
  const spread = (ramp, low, high) =>
    ramp.map((colour, index) => [low + ((high - low) * index) / (ramp.length - 1), colour]);
  const { sequential, diverging } = state.palette;
  if (layer.scale === "balance") return spread(diverging, -1, 1);
  if (layer.scale === "score") return spread(sequential, 0, 1);
  const { data } = extentOf(layer);
  // The palest shade stands for nothing, and a count starts at one.
  return data && spread(sequential.slice(1), 0, Math.log10(roundedUp(Math.max(data.most, 10))));
}

/** To 1, 2 or 5 times a power of ten, so that a scale seldom moves. */
function roundedUp(value) {
  const decade = 10 ** Math.floor(Math.log10(value));
  return [1, 2, 5, 10].map((step) => step * decade).find((round) => round >= value);
}

export const colourOf = (name, column = "land_use") =>
  new Map(state.palette[column]).get(name) ?? BLANK;

/** Why a map has no model of a kind, if it has none. */
export function noModel(kind) {
  const { version, due, problem } = state.status.models[kind];
  if (version) return null;
  const name = { land_use: "land-use", topics: "topic" }[kind];
  if (due) return `The ${name} model is being trained`;
  return `There is no ${name} model. ${sentence(problem ?? "`landpulse train` makes one")}`;
}

/** A cell's value on a layer, in words. */
export function describe({ name, scale, column, noun, title }, cell) {
  const value = cell[column];
  if (scale === "none") return several(Math.round(value), "place");
  if (value == null) return name === "hour" ? "Too few visitors to show" : "Not known";
  if (column === "land_use") return `${value}, ${percent(cell.land_use_confidence)} sure`;
  if (scale === "classes") return sentence(value);
  if (scale !== "count") return `${title} ${score(value)}`;
  const when = name === "hour" ? ` on ${hourOfWeek(currentHour())}` : "";
  return several(Math.round(value), noun) + when;
}
