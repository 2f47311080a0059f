// Other cells like this one.

import { html, row, swatch } from "../dom.js";
import { distance, percent } from "../format.js";
import { direction, metresBetween } from "../geometry.js";
import { colourOf } from "../layers.js";
import { update } from "../state.js";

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
        onclick: () => update({ cell: id }),
      });
    return (
      cells?.length > 0 && [
        html("p.quiet", about),
        html("ol.rows", cells.slice(0, SHOWN).map(link)),
      ]
    );
  };
  const lists = [
    list("mix", "Elsewhere, by their mix of places:", alike),
    list("taught", "Among the cells that the model learnt from:", why?.similar),
  ];
  return lists.some(Boolean) && lists;
}
