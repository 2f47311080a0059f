// When is it alive: check-ins through the week, with a scrubber for the hour.

import { html, svg } from "../base/dom.js";
import { DAYS, HOURS, hourOfWeek } from "../base/format.js";
import { callout } from "../base/parts.js";
import { state, update, watch } from "../base/state.js";
import { currentHour, currentLayer, week } from "../layers.js";
import { answered } from "../server/answers.js";
import { layerChoices } from "./chooser.js";
import { legend } from "./legend.js";
import { list } from "./list.js";

const BEAT = 600; // milliseconds for which each hour is played
const HEIGHT = 36;
const SPIKES = 2; // hours that may run off the chart, so that a crowd does not flatten the week

export function alive(layer) {
  if (!state.status.checkins) return needsCheckins();
  return [
    layerChoices(layer),
    layer.name === "hour" && answered(week, scrubber),
    legend(),
    simulated(),
    list(),
  ];
}

export const needsCheckins = () =>
  callout("This takes check-ins, and the map has none yet. `landpulse ingest FILE` adds them");

export const simulated = () =>
  state.status.simulated && callout("The check-ins on this map are simulated");

function scrubber({ hours }) {
  const [hour, { playing }] = [currentHour(), state];
  const most = Math.max(hours.toSorted((a, b) => b - a)[SPIKES], 1);
  const column = (checkins, x) => {
    const height = 1 + (HEIGHT - 1) * Math.min(checkins / most, 1);
    return svg("rect", { x, y: HEIGHT - height, width: 1, height, "data-night": isNight(x) });
  };
  const box = { viewBox: `0 0 ${HOURS} ${HEIGHT}`, preserveAspectRatio: "none" };
  const play = html(
    "button.play",
    {
      "aria-label": playing ? "Pause" : "Play the week",
      onclick: () => update({ playing: !playing }),
    },
    svg(
      "svg",
      { viewBox: "0 0 12 12" },
      svg("path", { d: playing ? "M2 1h3v10H2zM7 1h3v10H7z" : "M3 1l8 5-8 5z" }),
    ),
  );
  const slider = html("input", {
    type: "range",
    max: HOURS - 1,
    value: hour,
    "aria-label": "Hour of the week",
    "aria-valuetext": hourOfWeek(hour),
    oninput: ({ target }) => update({ hour: target.valueAsNumber, playing: false }),
  });
  return html(
    "div.scrubber",
    html("p", play, html("b", hourOfWeek(hour)), html("small", "local time")),
    html("div", svg("svg", { ...box, "aria-hidden": true }, hours.map(column)), slider),
    html(
      "ol",
      { "aria-hidden": true },
      DAYS.map((day) => html("li", day.slice(0, 3))),
    ),
  );
}

const isNight = (hour) => hour % 24 >= 22 || hour % 24 < 5;

// An hour is played only once the one before has been drawn.
let beat;
watch(
  ({ playing, cells, hour }) => playing && currentLayer().name === "hour" && [cells, hour],
  (now) => {
    clearTimeout(beat);
    if (now?.[0] !== "drawn") return;
    beat = setTimeout(() => update({ hour: (currentHour() + 1) % HOURS }), BEAT);
  },
);
