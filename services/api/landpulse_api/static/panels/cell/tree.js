// A cell's Geo-Tree, as nested lists whose branches open.

import { html } from "../../base/dom.js";
import { count } from "../../base/format.js";
import { bar } from "../../base/parts.js";

const FEW = 12; // a tree with no more nodes than this is shown whole

export function geoTree({ tree, cell }) {
  if (!tree?.children.length) return null;
  const [most, small] = [tree.children[0].places, size(tree) <= FEW];
  const branch = ({ name, places, children }, top) => {
    const line = [html("span", name), bar(places / most), html("span.figure", count(places))];
    if (!children.length) return html("li", html("p", line));
    const below = html(
      "ul",
      children.map((child) => branch(child, false)),
    );
    return html(
      "li",
      html("details", { "data-key": name, open: small || !top }, html("summary", line), below),
    );
  };
  return html(
    "ul.tree",
    { "data-key": cell.cell_id },
    tree.children.map((top) => branch(top, true)),
  );
}

const size = ({ children }) => children.reduce((sum, child) => sum + size(child), 1);
