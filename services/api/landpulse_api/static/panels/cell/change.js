// What has changed in a cell, while the map shows the changes since a date.

import { html } from "../../base/dom.js";
import { count, score } from "../../base/format.js";
import { facts } from "../../base/parts.js";
import { state } from "../../base/state.js";
import { currentLayer } from "../../layers.js";
import { listed } from "../../questions/list.js";
import { relabelling } from "../../questions/lists.js";

const PLACES = {
  opened: "Opened",
  closed: "Closed",
  remapped: "Only added to or taken from the data",
};

export function change({ cell }) {
  const cells = (currentLayer().name === "changed" && listed.data?.features) || [];
  const found = cells.find(({ id }) => id === cell.cell_id)?.properties;
  if (!found) return null;
  const changed = found.changed.split("; ");
  const both = (column, write) =>
    `${write(found[`${column}_before`])} → ${write(found[`${column}_after`])}`;
  const scores = Object.entries(state.status.functions)
    .filter(([name]) => changed.includes(name))
    .map(([name, { title }]) => [title, both(`${name}_score`, score)]);
  return [
    facts([
      ["Places", both("places", count)],
      changed.includes("land_use") && [
        "Land use",
        relabelling(found.land_use_before, found.land_use_after),
      ],
      ...scores,
    ]),
    Object.entries(PLACES).map(
      ([what, title]) =>
        found[`${what}_places`] && [html("h4", title), html("p", found[`${what}_places`])],
    ),
    found.cause === "mapping" &&
      html("p.note", "This looks like better mapping, not a change in the city."),
  ];
}
