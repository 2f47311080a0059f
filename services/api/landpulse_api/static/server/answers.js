// Answers that follow the map, and that say so when they do not.
//
// Every list and panel reads the server through `follow`. So none can show the answer to an earlier
// question, take "not yet" for "none", or go stale unnoticed.

import { html } from "../base/dom.js";
import { paced } from "../base/pace.js";
import { prose } from "../base/parts.js";
import { on, same, state, update, watch } from "../base/state.js";

const RETRY = 3000;
const answers = [];

/**
 * Keeps an answer to the question that `ask` gives, if it gives one.
 * `load(question, {signal})` fetches it: at once for a new question, and at most every `gap`
 * milliseconds as the map changes.
 */
export function follow(ask, load, gap = 3000) {
  const question = () => (state.status && ask(state)) || null;
  let held = {}; // {asked, data, error}
  let request = null;
  let running = null;

  async function fetchNow() {
    request?.abort();
    const [asked, { signal }] = [question(), (request = new AbortController())];
    if (!asked) return void (held = {});
    const outcome = await load(asked, { signal }).then(
      (data) => ({ data }),
      (error) => ({ error, data: error.final ? null : answer.data }),
    );
    if (signal.aborted) return;
    held = { asked, ...outcome };
    update();
    if (answer.failing) setTimeout(refresh, RETRY);
  }
  const reload = () => (running = fetchNow());
  const refresh = paced(async () => {
    await running;
    await reload();
  }, gap);

  const current = () => (same(held.asked, question()) ? held : {});
  const answer = {
    reload,
    refresh: () => question() && refresh(),
    /** Null until the present question has been answered. */
    get data() {
      return current().data ?? null;
    },
    /** The latest answer, which may be to an earlier question. */
    get latest() {
      return held.data ?? null;
    },
    get error() {
      return current().error ?? null;
    },
    get failing() {
      return Boolean(answer.error) && !answer.error.final;
    },
  };
  watch(question, reload);
  on("news", answer.refresh);
  on("change", answer.refresh);
  answers.push(answer);
  return answer;
}

export const anyFailing = () => answers.some(({ failing }) => failing);

/** What `draw` makes of an answer; or that it is on its way, out of date, or not to be had. */
export function answered({ data, error, failing }, draw) {
  if (!data && !error) return html("p.busy", "Loading…");
  const lead = data ? "This is out of date. " : failing && "This could not be loaded. ";
  const words = error && [lead, prose(error.message), failing && " Trying again."];
  return [error && html("p.callout.failed", { role: "alert" }, words), data && draw(data)];
}
