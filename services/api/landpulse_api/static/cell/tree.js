// A cell's Geo-Tree. Top categories fan out from the root, theirs from them, and the rest indent.

import { html, svg } from "../dom.js";

const [WIDTH, ROW, GAP, INDENT, LEADING] = [340, 18, 8, 13, 13];
const [ROOT_X, TOP_X, FORK_X, CHILD_X] = [6, 32, 150, 176];
const LETTER = 6.1; // pixels, on the wide side
const BRIEF = [Infinity, 3, 1]; // children shown at each depth, until all are asked for

export function geoTree({ tree }) {
  if (!tree?.children.length) return null;
  const brief = prune(tree, BRIEF);
  const drawing = (root) => html("div.tree", draw(root));
  if (size(brief) === size(tree)) return drawing(brief);
  const whole = html("summary", `Show all ${size(tree) - 1} categories`);
  return [
    html("details.whole", { "data-key": "tree" }, whole, drawing(prune(tree))),
    drawing(brief),
  ];
}

const size = ({ children }) => children.reduce((sum, child) => sum + size(child), 1);

/** The largest branches first, and only as many at each depth as `limits` allows. */
function prune(node, limits) {
  const kept = node.children
    .toSorted((a, b) => b.places - a.places)
    .slice(0, limits && (limits[0] ?? 0));
  return { ...node, children: kept.map((child) => prune(child, limits?.slice(1))) };
}

/** At most `rows` lines of at most `room` letters. */
function wrap(text, room, rows) {
  if (text.length <= room) return [text];
  const space = text.lastIndexOf(" ", room);
  if (rows === 1 || space < 1) return [`${text.slice(0, room - 1).trimEnd()}…`];
  return [text.slice(0, space), ...wrap(text.slice(space + 1), room, rows - 1)];
}

function draw(root) {
  const [links, nodes] = [[], []];
  const link = (d) => links.push(svg("path", { d }));
  const curve = (x, y, toX, toY) =>
    link(`M${x},${y}C${(x + toX) / 2},${y} ${(x + toX) / 2},${toY} ${toX},${toY}`);
  const most = root.children[0].places;
  const mark = ({ name, places }, x, y, end, rows = 1) => {
    const lines = wrap(
      name,
      Math.max(Math.floor((end - x - 12) / LETTER) - `${places}`.length, 3),
      rows,
    );
    const line = (text, index) => {
      const position = { x: x + 9, y: y + 4 + LEADING * (index - (lines.length - 1) / 2) };
      return svg(
        "text",
        position,
        text,
        index === lines.length - 1 && svg("tspan", { dx: 4 }, places),
      );
    };
    const dot = svg("circle", { cx: x, cy: y, r: 2 + 3.5 * Math.sqrt(places / most) });
    nodes.push(
      svg(x === TOP_X ? "g.top" : "g", svg("title", `${name}: ${places}`), dot, lines.map(line)),
    );
    return x + 16 + LETTER * (Math.max(...lines.map(({ length }) => length)) + `${places}`.length);
  };
  let next = ROW / 2;
  const branch = (node, x) => {
    const y = next;
    next += ROW;
    mark(node, x, y, WIDTH);
    for (const child of node.children)
      link(`M${x},${y}V${branch(child, x + INDENT) - 5}q0,5 5,5H${x + INDENT}`);
    return y;
  };
  const middle = (ys) => (ys[0] + ys.at(-1)) / 2;
  const tops = root.children.map((top) => {
    const ys = top.children.map((child) => branch(child, CHILD_X));
    const y = ys.length ? middle(ys) : next;
    next += ys.length ? GAP : ROW + GAP;
    const labelEnd = ys.length ? mark(top, TOP_X, y, FORK_X + 8, 2) : mark(top, TOP_X, y, WIDTH);
    if (ys.length && labelEnd < FORK_X) link(`M${labelEnd},${y}H${FORK_X}`);
    for (const childY of ys) curve(FORK_X, y, CHILD_X, childY);
    return y;
  });
  for (const y of tops) curve(ROOT_X, middle(tops), TOP_X, y);
  const origin = svg("circle.root", { cx: ROOT_X, cy: middle(tops), r: 4 });
  return svg("svg", { viewBox: `0 0 ${WIDTH} ${next - GAP - ROW / 2}` }, links, origin, nodes);
}
