// The map as a PNG, with its names, title, key and credits.

import { html } from "../base/dom.js";
import { dotted } from "../base/format.js";
import { state } from "../base/state.js";
import { writeNames } from "../map/names.js";
import { currentKey } from "../questions/legend.js";
import { credits } from "./masthead.js";

const [MARGIN, LINE, SWATCH, RAMP] = [14, 22, 12, 220]; // pixels

export async function picture(map) {
  if (state.cells !== "drawn") throw new Error("the layer is not drawn yet");
  const { clientWidth: width, clientHeight: height } = map.getContainer();
  const key = currentKey();
  const canvas = html("canvas");
  const pen = canvas.getContext("2d");
  const { fontFamily, color } = getComputedStyle(document.body);
  const write = (text, x, y, size = 12, weight = 400) => {
    Object.assign(pen, { font: `${weight} ${size}px ${fontFamily}`, fillStyle: color });
    pen.fillText(text, x, y, width - x - MARGIN);
  };
  pen.font = `12px ${fontFamily}`;
  const places = flow(key.items?.map(({ name }) => pen.measureText(name).width) ?? [], width);
  const lines = 2 + (key.stops ? 2 : (places.at(-1)?.line ?? -1) + 1);
  const [scale, bottom] = [devicePixelRatio, height + 2 * MARGIN + lines * LINE];
  Object.assign(canvas, { width: scale * width, height: scale * bottom });
  Object.assign(pen, { fillStyle: "#fff", textBaseline: "middle" }).scale(scale, scale);
  pen.fillRect(0, 0, width, bottom);

  // A WebGL canvas can be read only while it is being drawn.
  await new Promise((done) => {
    map.once("render", () => done(pen.drawImage(map.getCanvas(), 0, 0, width, height)));
    map.triggerRepaint();
  });
  writeNames(pen);

  const y = (line) => height + MARGIN + (line + 0.5) * LINE;
  write(dotted(state.status.name, key.title), MARGIN, y(0), 15, 600);
  places.forEach(({ x, line }, index) => {
    pen.fillStyle = key.items[index].colour;
    pen.fillRect(x, y(line + 1) - SWATCH / 2, SWATCH, SWATCH);
    write(key.items[index].name, x + SWATCH + 5, y(line + 1));
  });
  if (key.stops) {
    pen.fillStyle = pen.createLinearGradient(MARGIN, 0, MARGIN + RAMP, 0);
    key.stops.forEach((colour, at) =>
      pen.fillStyle.addColorStop(at / (key.stops.length - 1), colour),
    );
    pen.fillRect(MARGIN, y(1) - SWATCH / 2, RAMP, SWATCH);
    for (const [at, label] of key.ticks) {
      write(label, MARGIN + at * (RAMP - pen.measureText(label).width), y(2) - 4);
    }
  }
  write(dotted("Landpulse", key.note, credits(state.status)), MARGIN, y(lines - 1), 10);
  return new Promise((done) => canvas.toBlob(done));
}

/** Where each item of a key goes, given the widths of their names. */
function flow(widths, room) {
  let [x, line] = [MARGIN, 0];
  return widths.map((width) => {
    if (x > MARGIN && x + width + 2 * SWATCH > room - MARGIN) [x, line] = [MARGIN, line + 1];
    const place = { x, line };
    x += width + 3 * SWATCH;
    return place;
  });
}
