// Draws the map that document.py packs. Positions are in cells, with y upwards.
const find = (selector) => document.querySelector(selector);
const number = (value) => value.toLocaleString("en", { maximumFractionDigits: 4 });

function make(tag, className, children = [], style = {}) {
  const element = Object.assign(document.createElement(tag), { className });
  Object.assign(element.style, style);
  element.append(...children);
  return element;
}

function inflate(base64) {
  const text = atob(base64), bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip")));
}

const facts = await inflate(find("#facts").textContent).json();
const planes = new Uint8Array(await inflate(find("#planes").textContent).arrayBuffer());

function codeOf({ start, width }, cell) {
  let code = 0;
  for (let i = 0; i < width; i++) code |= planes[(start + i) * facts.cells + cell] << (8 * i);
  return code;
}
const valueOf = (column, cell) => column.values[codeOf(column, cell)];
const eachCell = (Kind, value) => new Kind(facts.cells).map((_, cell) => value(cell));
const xs = eachCell(Int32Array, (cell) => valueOf(facts.position.x, cell));
const ys = eachCell(Int32Array, (cell) => valueOf(facts.position.y, cell));

const canvas = find("canvas"), pen = canvas.getContext("2d");
const view = { x: 0, y: 0, zoom: 1 }; // the middle, and CSS pixels to a cell
const hidden = new Set();
let layer, pixels, picked = -1, waiting = false;

function redraw() {
  if (!waiting) requestAnimationFrame(draw);
  waiting = true;
}

function draw() {
  waiting = false;
  const ratio = devicePixelRatio, side = view.zoom * ratio;
  const width = (canvas.width = Math.max(Math.round(canvas.clientWidth * ratio), 1));
  const height = (canvas.height = Math.max(Math.round(canvas.clientHeight * ratio), 1));
  const across = (x) => (x - view.x) * side + width / 2;
  const down = (y) => (view.y - y) * side + height / 2;
  const image = pen.createImageData(width, height), words = new Uint32Array(image.data.buffer);
  const gap = view.zoom > 14 ? 1 : 0;
  for (let cell = 0; cell < facts.cells; cell++) {
    const left = Math.round(across(xs[cell])), top = Math.round(down(ys[cell] + 1));
    const right = Math.min(Math.max(Math.round(across(xs[cell] + 1)) - gap, left + 1), width);
    const bottom = Math.min(Math.max(Math.round(down(ys[cell])) - gap, top + 1), height);
    if (right <= 0 || left >= width) continue;
    for (let row = Math.max(top, 0); row < bottom; row++) {
      words.fill(pixels[cell], row * width + Math.max(left, 0), row * width + right);
    }
  }
  pen.putImageData(image, 0, 0);

  const stroke = (rings, colour, weight) => {
    pen.beginPath();
    for (const ring of rings) {
      ring.forEach(([x, y], i) => pen[i ? "lineTo" : "moveTo"](across(x), down(y)));
    }
    for (const [strokeStyle, extra] of [["#fff", weight], [colour, 0]]) {
      const lineWidth = (weight + extra) * ratio;
      Object.assign(pen, { strokeStyle, lineWidth, lineJoin: "round", lineCap: "round" }).stroke();
    }
  };
  const fine = Math.min(view.zoom / 10, 1.8); // over small cells, a full line would hide them
  for (const each of outlines()) {
    if (!hidden.has(each)) stroke(each.regions.flat(), each.colour, fine);
  }
  if (picked >= 0) {
    const x = xs[picked], y = ys[picked];
    stroke([[[x, y], [x + 1, y], [x + 1, y + 1], [x, y + 1], [x, y]]], "#000", 2.5);
  }
  if (facts.size) showScale(facts.size / view.zoom);
}

function showScale(metresPerPixel) {
  const most = 150 * metresPerPixel, power = 10 ** Math.floor(Math.log10(most));
  const metres = power * [5, 2, 1].find((digit) => digit * power <= most);
  find("#scale").textContent = metres < 1000 ? `${metres} m` : `${metres / 1000} km`;
  find("#scale").style.width = `${metres / metresPerPixel}px`;
}

const outlines = () => facts.outlines.filter((each) => layer.outlines.includes(each.function));

function legendRow(name, count, swatch) {
  const parts = [make("span", "swatch", [], swatch), name, make("span", "quiet", [number(count)])];
  return make("label", "row", parts);
}

function choose(name) {
  layer = facts.layers.find((each) => each.name === name);
  const bytes = (colour) => [...colour.slice(1).match(/../g).map((pair) => parseInt(pair, 16)), 255];
  const palette = new Uint32Array(new Uint8Array(layer.colours.flatMap(bytes)).buffer);
  pixels = eachCell(Uint32Array, (cell) => palette[layer.shades[codeOf(layer, cell)]]);
  find("h1").textContent = layer.title;

  const rows = layer.classes.map(([text, background, n]) => legendRow(text, n, { background }));
  if (layer.ticks.length) {
    const background = `linear-gradient(to right, ${layer.colours.slice(0, -1)})`;
    const ticks = layer.ticks.map(([at, text]) => make("span", "", [text], { left: `${at * 100}%` }));
    rows.push(make("div", "ramp", [], { background }), make("div", "ticks", ticks));
  }
  if (layer.unknown) {
    rows.push(legendRow("Not known", layer.unknown, { background: layer.colours.at(-1) }));
  }
  find("#legend").replaceChildren(...rows);

  const switches = outlines().map((each) => {
    const row = legendRow(each.title, each.regions.length, { border: `2px solid ${each.colour}` });
    const box = Object.assign(make("input", ""), { type: "checkbox", checked: !hidden.has(each) });
    box.onchange = () => { hidden[box.checked ? "delete" : "add"](each); redraw(); };
    row.prepend(box);
    return row;
  });
  const best = (switches.length === 1 ? outlines()[0].best : []).map(([name, score], i) =>
    make("div", "row", [`${i + 1}. ${name}`, make("span", "quiet", [score.toFixed(2)])]));
  const title = switches.length ? make("h2", "", ["Regions"]) : "";
  find("#regions").replaceChildren(title, ...switches, ...best);
  redraw();
}

function pick([x, y]) {
  picked = xs.findIndex((at, cell) => at === Math.floor(x) && ys[cell] === Math.floor(y));
  redraw();
  if (picked < 0) {
    return find("#cell").replaceChildren(make("p", "quiet", ["Nothing is recorded there."]));
  }
  const [column, row, lon, lat, address] = ["column", "row", "lon", "lat", "name"].map(
    (name) => valueOf(facts.position[name], picked));
  const link = Object.assign(make("a", "", [`${lat}, ${lon} on OpenStreetMap`]), {
    href: `https://www.openstreetmap.org/?mlat=${lat}&mlon=${lon}#map=17/${lat}/${lon}`,
    target: "_blank",
    rel: "noreferrer",
  });
  const rows = facts.layers.map((each) => {
    const value = valueOf(each, picked);
    const text = typeof value === "number" ? number(value) : value ?? "not known";
    return make("div", "row", [each.title, make("span", value === null ? "quiet" : "", [text])]);
  });
  const heading = make("h2", "", [`Cell ${column}_${row}`]);
  find("#cell").replaceChildren(heading, make("p", "", [address ? `${address}. ` : "", link]), ...rows);
  if (heading.getBoundingClientRect().top > innerHeight - 150) heading.scrollIntoView();
}

const under = ({ offsetX, offsetY }) => [
  view.x + (offsetX - canvas.clientWidth / 2) / view.zoom,
  view.y - (offsetY - canvas.clientHeight / 2) / view.zoom,
];

function zoom(factor, [x, y] = [view.x, view.y]) {
  const next = Math.min(Math.max(view.zoom * factor, 0.005), 200), kept = view.zoom / next;
  Object.assign(view, { x: x + (view.x - x) * kept, y: y + (view.y - y) * kept, zoom: next });
  redraw();
}

function move(right, down) {
  view.x += right / view.zoom;
  view.y -= down / view.zoom;
  redraw();
}

function fit() {
  const [left, bottom, right, top] = facts.frame;
  const fits = Math.min(canvas.clientWidth / (right - left), canvas.clientHeight / (top - bottom));
  const zoom = Math.min(fits * 0.94, 60) || 1;
  Object.assign(view, { x: (left + right) / 2, y: (bottom + top) / 2, zoom });
  redraw();
}

const fingers = new Map();
let travelled = 0;
canvas.onpointerdown = (event) => {
  canvas.setPointerCapture(event.pointerId);
  travelled = fingers.size ? Infinity : 0;
  fingers.set(event.pointerId, event);
};
canvas.onpointermove = (event) => {
  const last = fingers.get(event.pointerId);
  if (!last) return;
  const apart = (one, two) => Math.hypot(one.clientX - two.clientX, one.clientY - two.clientY);
  const other = [...fingers.values()].find((finger) => finger !== last);
  if (other) zoom(apart(event, other) / (apart(last, other) || 1));
  else move(last.clientX - event.clientX, last.clientY - event.clientY);
  travelled += apart(event, last);
  fingers.set(event.pointerId, event);
};
canvas.onpointerup = (event) => {
  if (fingers.delete(event.pointerId) && travelled < 6) pick(under(event));
};
canvas.onpointercancel = (event) => fingers.delete(event.pointerId);
canvas.onwheel = (event) => {
  event.preventDefault();
  zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), under(event));
};
canvas.onkeydown = ({ key }) => ({
  ArrowLeft: () => move(-40, 0),
  ArrowRight: () => move(40, 0),
  ArrowUp: () => move(0, -40),
  ArrowDown: () => move(0, 40),
  "+": () => zoom(1.5),
  "-": () => zoom(1 / 1.5),
  Enter: () => pick([view.x, view.y]),
})[key]?.();
find("#in").onclick = () => zoom(1.5);
find("#out").onclick = () => zoom(1 / 1.5);
find("#fit").onclick = fit;
addEventListener("resize", redraw);

const menu = find("#layer");
menu.append(...facts.layers.map(({ title, name }) => new Option(title, name)));
menu.onchange = () => choose(menu.value);
choose((menu.value = facts.show));
fit();
