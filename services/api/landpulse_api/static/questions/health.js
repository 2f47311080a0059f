// The health view: throughput, backlog, losses and models, for those who run no Grafana.

import { html, svg } from "../base/dom.js";
import { count, percent, score, several, words } from "../base/format.js";
import { facts, prose, section, since } from "../base/parts.js";
import { state, watch } from "../base/state.js";
import { currentLayer } from "../layers.js";
import { answered, follow } from "../server/answers.js";
import { get } from "../server/api.js";
import { measuredOn } from "./here.js";

const SAMPLES = 60;
const SILENT = 30; // seconds, after which a service is taken to be down
const MODELS = { land_use: "Land-use model", topics: "Topic model" };

const rates = [];
const rejections = follow(
  ({ status }) => currentLayer().name === "health" && status.rejected > 0,
  (_, options) => get("v1/rejections", null, options),
);

export function sampleRates() {
  let last = null;
  watch(
    ({ polled }) => polled,
    (time) => {
      const { places, checkins, unplaced } = state.status;
      const total = places + checkins + unplaced;
      if (last) rates.push((1000 * Math.max(total - last.total, 0)) / (time - last.time));
      rates.splice(0, rates.length - SAMPLES);
      last = { time, total };
    },
  );
  // A rejection changes nothing on the map, so nothing else would tell of it.
  watch(({ status }) => [status.rejected, status.dead_letters], rejections.refresh);
}

export function health() {
  const { status } = state;
  const silent = Object.keys(status.silent_for).filter((name) => status.silent_for[name] > SILENT);
  const services = Object.entries(status.silent_for)
    .sort()
    .map(([name, seconds]) => [
      words(name),
      silent.includes(name) ? `silent for ${count(seconds)} s` : backlog(status.lag[name]),
      silent.includes(name),
    ]);
  const waiting = Object.values(status.waiting).reduce((sum, cells) => sum + cells, 0);
  return [
    verdict(status, silent),
    section("Rejected, by reason", status.rejected > 0 && answered(rejections, reasons)),
    section("New events", [
      sparkline(),
      facts([
        ["A second", count(rates.at(-1))],
        ["Last event", since(status.last_event)],
        ["Map updated", since(status.updated)],
        ["Check-ins at unknown places", count(status.unplaced)],
        ["Rejected", count(status.rejected), status.rejected],
      ]),
    ]),
    section("Services", facts([...services, ["Cells waiting", count(waiting)]])),
    Object.entries(status.models).map(([kind, model]) => section(MODELS[kind], modelReport(model))),
    section(
      "Pearson's R of pattern and topic",
      facts(Object.values(status.functions).map(({ title, r }) => [title, score(r)])),
    ),
  ];
}

const backlog = (messages) => (messages ? `${several(messages, "message")} behind` : "up to date");

function verdict({ settled, rejected, dead_letters: letters, unplaced }, silent) {
  if (!state.reachable) return html("p.verdict.bad", "Not answering. These figures are old.");
  const worries = [
    silent.length && `Not running: ${silent.join(", ")}.`,
    rejected && `${several(rejected, "record was", "records were")} rejected.`,
    unplaced && `${several(unplaced, "check-in is", "check-ins are")} at unknown places.`,
  ].filter(Boolean);
  const progress = !settled
    ? "Working on the latest events."
    : `${worries.length ? "All else" : "Every event"} is on the map.`;
  const tone = silent.length ? ".bad" : letters || unplaced ? ".warn" : ".good";
  return html(
    `p.verdict${tone}`,
    [...worries, !silent.length && progress].filter(Boolean).join(" "),
  );
}

function reasons({ reasons: found }) {
  const gone = state.status.rejected - state.status.dead_letters;
  const line = ({ kind, reason, count: records }) => [
    prose(`${kind.replace("checkins", "check-ins")}: ${reason}`),
    count(records),
  ];
  return [
    facts([...found.map(line), gone > 0 && ["Sent again since, or no longer kept.", count(gone)]]),
    html("p.note", prose("To see the records, run `landpulse dead-letters list`")),
  ];
}

function modelReport({ version, trained, about, frozen, doing, problem }) {
  const { accuracy, macro_f1: macroF1, share_of_map: share } = about.quality ?? {};
  return [
    (doing || problem) && html("p.note", prose(doing ?? problem)),
    facts([
      ["Version", version ? `${about.name ?? ""} ${version.slice(0, 8)}` : "none"],
      version && ["Trained", since(trained)],
      frozen && ["Training", "frozen"],
      accuracy != null && [`Held-out accuracy ${measuredOn(about)}`, percent(accuracy)],
      macroF1 != null && [`Macro-F1 ${measuredOn(about)}`, score(macroF1)],
      share != null && !about.imported && ["Cells that they speak for", percent(share)],
      about.topics && ["Topics", about.topics],
    ]),
  ];
}

function sparkline() {
  const most = Math.max(...rates, 1);
  const column = (rate, index) => {
    const height = 1 + (35 * rate) / most;
    return svg("rect", { x: SAMPLES - rates.length + index, y: 36 - height, width: 0.75, height });
  };
  const box = { viewBox: `0 0 ${SAMPLES} 36`, preserveAspectRatio: "none", "aria-hidden": true };
  return svg("svg.sparkline", box, rates.map(column));
}
