// What is unusual: surges and drops in the number of people.

import { html } from "../base/dom.js";
import { choices } from "../base/parts.js";
import { state, update } from "../base/state.js";
import { needsCheckins, simulated } from "./alive.js";
import { legend } from "./legend.js";
import { list } from "./list.js";

const DIRECTIONS = [
  [null, "All"],
  ["up", "Surges"],
  ["down", "Drops"],
];

export function unusual() {
  if (!state.status.checkins) return needsCheckins();
  return [
    choices("Direction", DIRECTIONS, state.only, (only) => update({ only })),
    html("p.about", "Far more or far fewer people than usual for the place and the hour."),
    legend(),
    simulated(),
    list(),
  ];
}
