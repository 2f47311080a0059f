// How a layer's cells are asked for and coloured.

import { html } from "../base/dom.js";
import { state } from "../base/state.js";
import { BLANK, currentHour, currentLayer, stopsOf, UNSURE } from "../layers.js";

export const HATCH = "hatch";

/** All that decides how the cells look, or null while some of it is still to come. */
export function currentLook() {
  const layer = currentLayer();
  const { name, column, scale } = layer;
  if (scale === "count" && !stopsOf(layer)) return null;
  const hatched = column === "land_use";
  const fields = new Set(["places", name === "hour" ? "places" : column]);
  if (hatched) fields.add("land_use_confidence");
  const placed = ["to-boolean", ["get", "places"]];
  return {
    query: `fields=${[...fields]}${name === "hour" ? `&hour=${currentHour()}` : ""}`,
    filter: ["count", "none"].includes(scale) ? placed : ["any", placed, ["has", column]],
    colour: colours(layer),
    // Doubt is hatched, because a paler colour would pass for another class's.
    hatch: hatched && [
      ...["interpolate", ["linear"], ["coalesce", ["get", "land_use_confidence"], 1]],
      ...[UNSURE.full, 1, UNSURE.from - 0.01, 0.35, UNSURE.from, 0],
    ],
  };
}

function colours(layer) {
  const { scale, column } = layer;
  const value = ["get", column];
  if (scale === "none") return BLANK;
  if (scale === "classes") {
    const classes = state.palette[column];
    return classes.length ? ["match", value, ...classes.flat(), BLANK] : BLANK;
  }
  const ramp = (input) => ["interpolate", ["linear"], input, ...stopsOf(layer).flat()];
  if (scale !== "count") return ["case", ["has", column], ramp(value), BLANK];
  return ["case", [">", ["coalesce", value, 0], 0], ramp(["log10", value]), BLANK];
}

/** Thin white diagonals, which leave most of a cell its own colour. */
export function addHatch(map) {
  const side = 12;
  const pen = html("canvas", { width: side, height: side }).getContext("2d");
  Object.assign(pen, { strokeStyle: "#ffffffc0", lineWidth: 1.6 });
  pen.stroke(new Path2D([-side, 0, side].map((x) => `M${x},${side}l${side},${-side}`).join("")));
  map.addImage(HATCH, pen.getImageData(0, 0, side, side), { pixelRatio: 2 });
}
