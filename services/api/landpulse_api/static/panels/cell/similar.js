// Other cells like this one.

import { html } from "../../base/dom.js";
import { distance, percent } from "../../base/format.js";
import { direction, metresBetween } from "../../base/geometry.js";
import { row, swatch } from "../../base/parts.js";
import { open } from "../../base/state.js";
import { colourOf } from "../../layers.js";

const SHOWN = 5;

export function similar({ similar: alike, why, centre }) {
  const where = (other) => `${distance(metresBetween(centre, other))} ${direction(centre, other)}`;
  const list = (kind, about, cells) => {
    const link = ({ cell_id: id, name: address, land_use: name, similarity, centre: other }) =>
      row({
        key: `${kind} ${id}`,
        mark: swatch(colourOf(name)),
        title: address ?? name ?? `Cell ${id}`,
        detail: other ? where(other) : `Cell ${id}`,
        figure: percent(similarity),
        onclick: () => open({ cell: id }),
      });
    return (
      cells?.length > 0 && [html("p.note", about), html("ol.rows", cells.slice(0, SHOWN).map(link))]
    );
  };
  const lists = [
    list("mix", "Elsewhere, by their mix of places:", alike),
    list("taught", "Among the cells that the model learnt from:", why?.similar),
  ];
  return lists.some(Boolean) && lists;
}
