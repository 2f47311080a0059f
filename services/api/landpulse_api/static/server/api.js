// Requests to Landpulse, with the read token if the server asks for one.

import { byId } from "../base/dom.js";

// Relative to the page, so that a proxy may serve it under any path.
export const ROOT = new URL(".", location.href).href;
const TOKEN = `landpulse token ${ROOT}`;
const PATIENCE = 20_000; // milliseconds
const PAGE = 10_000; // features
const REFUSALS = [400, 403, 404, 409, 413, 422];

let asking = null;

export function credentials() {
  const token = sessionStorage.getItem(TOKEN);
  return token ? { Authorization: `Bearer ${token}` } : {};
}

/**
 * A successful response. Any other throws an error in words that are fit to show. It is `final`
 * if the server understood and said no, so that asking again is of no use.
 */
export async function request(path, { query, patience = PATIENCE, ...options } = {}) {
  const sent = credentials();
  const limit = Number.isFinite(patience) && AbortSignal.timeout(patience);
  const response = await fetch(ROOT + path + search(query), {
    ...options,
    method: options.body ? "POST" : "GET",
    headers: { ...options.headers, ...sent },
    signal: AbortSignal.any([options.signal, limit].filter(Boolean)),
  }).catch(unanswered);
  if (response.status === 401) {
    if (sent.Authorization === credentials().Authorization) await (asking ??= askForToken());
    return request(path, { query, patience, ...options });
  }
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  const error = new Error(problem.detail ?? `The server answered with error ${response.status}.`);
  throw Object.assign(error, { final: REFUSALS.includes(response.status) });
}

export async function get(path, query, options) {
  return (await request(path, { query, ...options })).json().catch(unanswered);
}

/** The first `most` features of a list, and how many it has in all. */
export async function features(path, query, most, options) {
  let page = await get(path, { ...query, limit: Math.min(most, PAGE) }, options);
  let found = page.features;
  while (page.next && found.length < most) {
    // Only the query is followed: behind a proxy, the link may name another host.
    page = await get(path + new URL(page.next).search, null, options);
    found = found.concat(page.features);
  }
  return { features: found, total: page.numberMatched };
}

/** The feature of a list that has an id. `gone` says what it means if none has. */
export async function one(path, id, gone, options) {
  const [found] = (await get(path, { id }, options)).features;
  if (!found) throw Object.assign(new Error(gone), { final: true });
  return found;
}

/** `query` is an object or a list of pairs. What is null is left out. */
function search(query) {
  const pairs = Array.isArray(query) ? query : Object.entries(query ?? {});
  const text = String(new URLSearchParams(pairs.filter(([, value]) => value != null)));
  return text && `?${text}`;
}

function unanswered({ name }) {
  throw new Error(`Landpulse ${name === "TimeoutError" ? "took too long" : "is not answering"}.`);
}

function askForToken() {
  const [dialog, input] = [byId("unlock"), byId("token")];
  byId("refused").hidden = !sessionStorage.getItem(TOKEN);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      if (input.validity.valid) sessionStorage.setItem(TOKEN, input.value.trim());
      input.value = "";
      asking = null;
      resolve();
    };
  });
}
