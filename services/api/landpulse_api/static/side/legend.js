// The legend of the layer on show.

import { get } from "../api.js";
import { byId, fill, html, swatch } from "../dom.js";
import { percent, score, short } from "../format.js";
import { colourOf, currentLayer, faded, regionColours, stopsOf, SURE, UNSURE } from "../layers.js";
import { on, state, update, watch } from "../state.js";

export function startLegend() {
  followTops();
  watch(
    ({ status, palette, tops }) => [
      currentLayer(),
      status.classes,
      status.functions,
      palette,
      tops,
    ],
    ([layer]) => {
      const subject = state.status.functions[layer.function];
      const title = subject ? `${subject.title}: ${layer.title.toLowerCase()}` : layer.title;
      const fused = layer.name.startsWith("fused") && subject.r != null;
      const about = fused ? `${layer.about} Here R = ${score(subject.r)}.` : layer.about;
      fill(byId("legend"), html("h2", title), html("p.quiet", about), KEYS[layer.scale](layer));
    },
  );
}

/** A count's scale ends at the busiest cell, rounded up so that it seldom moves. */
function followTops() {
  const raise = (column, cells) => {
    const most = Math.max(10, ...cells.map(({ properties }) => properties[column]));
    const decade = 10 ** Math.floor(Math.log10(most));
    const top = [1, 2, 5, 10].map((step) => step * decade).find((round) => round >= most);
    if (top > (state.tops[column] ?? 0)) update({ tops: { ...state.tops, [column]: top } });
  };
  const counted = () => currentLayer().scale === "count" && currentLayer().column;
  watch(
    ({ status }) => [
      counted(),
      Math.floor(Math.log2(1 + status[counted()])),
      status.loading,
      !status.cells,
    ],
    async ([column]) => {
      const busiest =
        column && (await get("v1/cells", { sort: `-${column}`, limit: 1 }).catch(() => null));
      if (busiest) raise(column, busiest.features);
    },
  );
  on("change", ({ cells }) => counted() && raise(counted(), cells));
}

const KEYS = {
  classes() {
    const classes = Object.entries(state.status.classes).sort((a, b) => b[1] - a[1]);
    if (!classes.length) return html("p", "No cell has a land use yet.");
    const total = classes.reduce((sum, [, cells]) => sum + cells, 0);
    const share = (cells) => (cells < total / 200 ? "<1%" : percent(cells / total));
    const items = classes.map(([name, cells]) =>
      html(
        "li",
        { title: name },
        swatch(colourOf(name)),
        html("span", name),
        html("small", share(cells)),
      ),
    );
    const shades = [UNSURE, SURE].map(({ opacity }) => faded("#3a4252", opacity));
    const [low, high] = [UNSURE, SURE].map(({ confidence }) => percent(confidence));
    return [
      html("ul.classes", items),
      html(
        "div.confidence",
        ramp(shades, [
          [0, low],
          [0.5, "confidence"],
          [1, high],
        ]),
      ),
    ];
  },
  count(layer) {
    const top = stopsOf(layer).at(-1)[0];
    const decades = [...Array(Math.ceil(top - 0.45)).keys()];
    return ramp(
      shadesOf(layer),
      [...decades, top].map((power) => [power / top, short(10 ** power)]),
    );
  },
  score: (layer) =>
    ramp(
      shadesOf(layer),
      [0, 0.5, 1].map((value) => [value, value]),
    ),
  balance: (layer) =>
    ramp(shadesOf(layer), [
      [0, "Pattern higher"],
      [0.5, "Agree"],
      [1, "Topic higher"],
    ]),
  regions() {
    const { core, area } = regionColours();
    const item = (colour, name) => html("li", swatch(colour), html("span", name));
    return html("ul.classes", item(core, "Core"), item(area, "Wider area"));
  },
};

const shadesOf = (layer) => stopsOf(layer).map(([, colour]) => colour);

/** `ticks` are [position from 0 to 1, label]. */
function ramp(colours, ticks) {
  const tick = ([at, label]) => html("span", { style: { left: `${100 * at}%` } }, label);
  const backgroundImage = `linear-gradient(to right, ${colours})`;
  return [html("div.ramp", { style: { backgroundImage } }), html("div.ticks", ticks.map(tick))];
}
