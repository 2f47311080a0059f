// The change stream. It is read with fetch, because EventSource cannot send a token.

import { sleep, untilVisible } from "../base/pace.js";
import { emit, update } from "../base/state.js";
import { request } from "./api.js";

const SILENCE = 60_000; // several missed heartbeats
const LONGEST_WAIT = 8000;

let lastId = null;
let wait = 500;

export async function followChanges() {
  for (;;) {
    await untilVisible();
    await listen().catch(() => {}); // however it ended, the cure is to connect again
    if (document.hidden) continue;
    update({ streaming: false });
    await sleep(wait * (1 + Math.random() / 2));
    wait = Math.min(2 * wait, LONGEST_WAIT);
  }
}

async function listen() {
  const ending = new AbortController();
  const { signal } = ending;
  const end = () => ending.abort();
  // A browser allows six connections to a host, so tabs in the background give theirs up.
  addEventListener("visibilitychange", end, { signal });
  let watchdog = setTimeout(end, SILENCE);
  try {
    const headers = lastId ? { "Last-Event-ID": lastId } : {};
    const response = await request("v1/changes", { headers, signal, patience: Infinity });
    update({ streaming: true });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = "", chunk; !(chunk = await reader.read()).done;) {
      wait = 500;
      clearTimeout(watchdog);
      watchdog = setTimeout(end, SILENCE);
      const messages = (rest + chunk.value).split(/\r?\n\r?\n/);
      rest = messages.pop();
      messages.forEach(receive);
    }
  } finally {
    clearTimeout(watchdog);
    end();
  }
}

function receive(message) {
  const fields = [...message.matchAll(/(?:^|\n)(\w+): ?([^\r\n]*)/g)].map((found) =>
    found.slice(1),
  );
  const { id, event, data } = Object.fromEntries(fields);
  lastId = id ?? lastId;
  if (event === "map") emit("change", { cells: [], bbox: null });
  if (event === "unusual") emit("news");
  if (event === "cells") {
    const { cells, bbox } = JSON.parse(data);
    emit("change", { cells, bbox });
  }
}
