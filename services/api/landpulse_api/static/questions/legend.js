// The key to the layer on show.

import { html } from "../base/dom.js";
import { day, hourOfWeek, percent, sentence, short } from "../base/format.js";
import { bar, swatch } from "../base/parts.js";
import { state } from "../base/state.js";
import {
  colourOf,
  currentFunction,
  currentHour,
  currentLayer,
  stopsOf,
  UNSURE,
} from "../layers.js";
import { currentList, listed } from "./list.js";
import { currentSince } from "./lists.js";

const NOTES = {
  land_use: `Hatched where the model is under ${percent(UNSURE.from)} sure`,
  review: "Each has the colour of what it looks like",
  recent: "Each has the colour of its new land use",
  hour: "Grey cells have none, or too few visitors to show",
  rhythm: "When most of a cell's visitors come. Grey cells have too few",
  checkins: "Grey cells have places but no check-ins",
};

/** A `title` and a `note`, with either named colours as `items`, or a ramp's `stops` and `ticks`. */
export function currentKey() {
  const layer = currentLayer();
  const note = NOTES[layer.scale === "classes" ? layer.column : layer.name];
  return { title: titleOf(layer), note, ...KEYS[layer.scale](layer) };
}

function titleOf({ name, title, question }) {
  if (question === "best") {
    return `${state.status.functions[currentFunction()].title}: ${title.toLowerCase()}`;
  }
  if (name === "hour" && currentHour() != null) return `Check-ins on ${hourOfWeek(currentHour())}`;
  if (name.startsWith("changed")) return `Changes since ${day(currentSince())}`;
  return name === "checkins" ? "Check-ins" : title;
}

const KEYS = {
  classes({ column }) {
    if (column === "rhythm") {
      return {
        items: state.palette.rhythm.map(([name, colour]) => ({ name: sentence(name), colour })),
      };
    }
    const classes = Object.entries(state.status.classes).sort((a, b) => b[1] - a[1]);
    const total = classes.reduce((sum, [, cells]) => sum + cells, 0);
    const items = classes.map(([name, cells]) => ({
      name,
      colour: colourOf(name),
      share: cells / total,
    }));
    return { items };
  },
  count(layer) {
    const top = stopsOf(layer)?.at(-1)[0];
    if (!top) return { items: [] };
    const powers = [...Array(Math.ceil(top - 0.45)).keys(), top];
    return ramp(
      layer,
      powers.map((power) => [power / top, short(10 ** power)]),
    );
  },
  score: (layer) =>
    ramp(
      layer,
      [0, 0.5, 1].map((value) => [value, `${value}`]),
    ),
  balance: (layer) =>
    ramp(
      layer,
      ["Pattern higher", "Agree", "Topic higher"].map((label, at) => [at / 2, label]),
    ),
  none() {
    const used = listed.data?.features.map(
      ({ properties }) => currentList().describe(properties).colour,
    );
    const classes = state.palette.land_use.filter(([, colour]) => used?.includes(colour));
    const colours = currentList().key ? Object.entries(currentList().key) : classes;
    return { items: colours.map(([name, colour]) => ({ name, colour })) };
  },
};

/** `ticks` are [position from 0 to 1, label]. */
const ramp = (layer, ticks) => ({ stops: stopsOf(layer).map(([, colour]) => colour), ticks });

export function legend() {
  const { title, note, items, stops, ticks } = currentKey();
  if (items?.length === 0) return null;
  const item = ({ name, colour, share }) =>
    html(
      "li",
      swatch(colour),
      html("span.text", name),
      share && [
        bar(share / items[0].share, colour),
        html("small.figure", share < 0.005 ? "<1%" : percent(share)),
      ],
    );
  const tick = ([at, label]) => html("span", { style: { left: `${100 * at}%` } }, label);
  const hatched = note === NOTES.land_use && html("i.swatch.hatched");
  return html(
    "section",
    { id: "legend", "aria-label": "Legend" },
    html(stops ? "h2" : "h2.unseen", title),
    items && html(items[0].share ? "ul.shares" : "ul.keys", items.map(item)),
    stops &&
      html("div.ramp", { style: { backgroundImage: `linear-gradient(to right, ${stops})` } }),
    stops && html("div.ticks", ticks.map(tick)),
    note && html("p.note", hatched, `${note}.`),
  );
}
