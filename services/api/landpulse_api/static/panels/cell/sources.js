// Where a cell's places came from.

import { html } from "../../base/dom.js";
import { count, several } from "../../base/format.js";

const TITLES = {
  own: "Your own",
  osm: "OpenStreetMap",
  foursquare: "Foursquare",
  overture: "Overture",
};

export function sources({ sources: found }) {
  if (!found.length) return null;
  return found.map(({ source, places, matched }) =>
    html(
      "p",
      html("b", Object.hasOwn(TITLES, source) ? TITLES[source] : source),
      `: ${several(places, "place")}`,
      matched > 0 && `, ${count(matched)} also in another source and counted once`,
    ),
  );
}
