// A cell: its heading, and which sections it has in what order.

import { html } from "../../base/dom.js";
import { dotted, percent, several } from "../../base/format.js";
import { collection, point } from "../../base/geometry.js";
import { action, callout, section, swatch } from "../../base/parts.js";
import { state } from "../../base/state.js";
import { colourOf, currentLayer } from "../../layers.js";
import { doubtOf } from "../../questions/lists.js";
import { follow } from "../../server/answers.js";
import { get } from "../../server/api.js";
import { addSites } from "../../sites/sites.js";
import { change } from "./change.js";
import { opinions, reasonsToDoubt } from "./doubt.js";
import { functions } from "./functions.js";
import { hours } from "./hours.js";
import { history, probabilities, reasons } from "./label.js";
import { similar } from "./similar.js";
import { sources } from "./sources.js";
import { geoTree } from "./tree.js";

// Each with the question that it answers, and so comes first for.
const SECTIONS = [
  ["What has changed", change],
  ["Two opinions", opinions],
  ["Reasons for the doubt", reasonsToDoubt],
  ["Land use", probabilities],
  ["Why", reasons],
  ["Works as", functions, "best"],
  ["Geo-Tree", geoTree],
  ["Check-ins through the week", hours, "alive"],
  ["Similar areas", similar],
  ["Sources", sources],
  ["History", history],
];

const asked = ({ cell: id }) => id;
// The outline is fetched apart, because explaining takes longer.
const square = follow(asked, (id, options) => get(`v1/cells/${id}`, null, options), 60_000);
const answer = follow(asked, (id, options) => get(`v1/cells/${id}/details`, null, options), 2000);

export const cell = {
  noun: "Cell",
  answer,
  heading,
  body,
  outline: () => square.data && collection([{ ...square.data, properties: {} }]),
};

function heading({ cell: found, centre, doubt }) {
  const { land_use: landUse, places, checkins } = found;
  const visits = several(checkins, state.status.simulated ? "simulated check-in" : "check-in");
  const facts = [
    dotted(found.name, several(places, "place"), state.status.checkins && visits),
    html("small", `Cell ${found.cell_id} · ${centre[1].toFixed(4)}, ${centre[0].toFixed(4)}`),
  ];
  if (doubt) return { title: doubtOf(doubt), facts };
  return {
    mark: swatch(colourOf(landUse)),
    title: landUse ?? (places ? "No land use yet" : "Nothing known here"),
    figure: landUse && percent(found.land_use_confidence),
    facts,
  };
}

function body(details) {
  const first = ([, , question]) => Number(question === currentLayer().question);
  const sections = SECTIONS.toSorted((a, b) => first(b) - first(a));
  const add = () => addSites([{ geometry: point(details.centre), name: details.cell.name }]);
  return [
    details.problems.map(callout),
    sections.map(([title, draw]) => section(title, draw(details))),
    html("section", action("Compare with other sites", add)),
  ];
}
