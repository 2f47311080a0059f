// The health view: throughput, backlog, losses and models, for those who run no Grafana.

import { byId, fill, html, svg } from "../dom.js";
import { ago, count, percent, score, sentence, several, words } from "../format.js";
import { state, watch } from "../state.js";

const SAMPLES = 60;
const SILENT = 30; // seconds, after which a service is taken to be down

export function startHealth() {
  const rates = [];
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
  watch(
    ({ tab, polled, reachable }) => tab === "health" && [polled, reachable],
    (open) => open && fill(byId("health"), report(state.status, rates)),
  );
}

function report(status, rates) {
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
    html("h3", "New events", html("small", `${count(rates.at(-1))} a second`)),
    sparkline(rates),
    facts([
      ["Last event", ago(status.last_event)],
      ["Map updated", ago(status.updated)],
      ["Check-ins at unknown places", count(status.unplaced)],
      ["Rejected", count(status.rejected), status.rejected],
      ["Dead letters", count(status.dead_letters), status.dead_letters],
    ]),
    html("h3", "Services"),
    facts([...services, ["Cells waiting", count(waiting)]]),
    Object.entries(status.models).map(([kind, model]) => modelReport(kind, model)),
    html("h3", "Pattern against topic", html("small", "Pearson's R")),
    facts(Object.values(status.functions).map(({ title, r }) => [title, score(r)])),
  ];
}

const backlog = (messages) => (messages ? `${several(messages, "message")} behind` : "up to date");

function verdict({ settled }, silent) {
  if (!state.reachable) return html("p.verdict.bad", "Not answering. These figures are old.");
  if (silent.length) return html("p.verdict.bad", `Not running: ${silent.join(", ")}.`);
  return html(
    "p.verdict",
    settled ? "Every event is on the map." : "Working on the latest events.",
  );
}

function modelReport(kind, { version, trained, about, frozen, doing, problem }) {
  const { accuracy, macro_f1: macroF1, share_of_map: share } = about.quality ?? {};
  const whose =
    about.name === "bundled" ? "in other cities" : about.imported ? "on its own map" : "here";
  return [
    html(
      "h3",
      `${{ land_use: "Land-use", topics: "Topic" }[kind]} model`,
      html("small", frozen && "frozen"),
    ),
    (doing || problem) && html("p.quiet", sentence(doing ?? problem)),
    facts([
      ["Version", version ? `${about.name ?? ""} ${version.slice(0, 8)}` : "none"],
      version && ["Trained", ago(trained)],
      accuracy != null && [`Held-out accuracy ${whose}`, percent(accuracy)],
      macroF1 != null && [`Macro-F1 ${whose}`, score(macroF1)],
      share != null && !about.imported && ["Cells that they speak for", percent(share)],
      about.topics && ["Topics", about.topics],
    ]),
  ];
}

/** Rows of [name, value, whether it is a worry]. */
function facts(rows) {
  const pair = ([name, value, worry]) => [html("dt", name), html(worry ? "dd.bad" : "dd", value)];
  return html("dl", rows.filter(Boolean).map(pair));
}

function sparkline(rates) {
  const most = Math.max(...rates, 1);
  const column = (rate, index) => {
    const height = 1 + (35 * rate) / most;
    return svg("rect", { x: SAMPLES - rates.length + index, y: 36 - height, width: 0.75, height });
  };
  const box = { viewBox: `0 0 ${SAMPLES} 36`, preserveAspectRatio: "none", "aria-hidden": "true" };
  return svg("svg.sparkline", box, rates.map(column));
}
