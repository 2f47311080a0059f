// Requests to Landpulse, with the read token if the server asks for one.

import { byId } from "./dom.js";

// Relative to the page, so that a proxy may serve it under any path.
export const ROOT = new URL(".", location.href).href;
const TOKEN = `landpulse token ${ROOT}`;
const PATIENCE = 20_000;

let asking = null;

export function credentials() {
  const token = sessionStorage.getItem(TOKEN);
  return token ? { Authorization: `Bearer ${token}` } : {};
}

/** A successful response. Any other throws an error with the server's own explanation. */
export async function request(path, { headers, signal } = {}) {
  const sent = credentials();
  const response = await fetch(ROOT + path, {
    headers: { ...headers, ...sent },
    signal: signal ?? AbortSignal.timeout(PATIENCE),
  });
  if (response.status === 401) {
    if (sent.Authorization === credentials().Authorization) await (asking ??= askForToken());
    return request(path, { headers, signal });
  }
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw new Error(problem.detail ?? `The server answered ${response.status}.`);
}

export async function get(path, query) {
  return (await request(query ? `${path}?${new URLSearchParams(query)}` : path)).json();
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
