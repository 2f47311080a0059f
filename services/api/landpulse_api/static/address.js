// The view, layer, function and open cell live in the URL's fragment, so a view can be shared.

import { update, watch } from "./state.js";

export function followAddress() {
  read();
  addEventListener("hashchange", read);
  watch(({ view, layer, function: name, cell }) => ({ view, layer, function: name, cell }), write);
}

function read() {
  const given = new URLSearchParams(location.hash.slice(1));
  const [zoom, lat, lon] = (given.get("view") ?? "").split("/").map(parseFloat);
  const onEarth = zoom >= 0 && zoom <= 22 && Math.abs(lat) <= 90 && Math.abs(lon) <= 180;
  update({
    view: onEarth ? [zoom, lat, lon] : null,
    layer: given.get("layer"),
    function: given.get("function"),
    cell: /^-?\d{1,7}_-?\d{1,7}$/.test(given.get("cell")) ? given.get("cell") : null,
  });
}

function write({ view, ...choices }) {
  const parts = Object.entries(choices)
    .filter(([, value]) => value)
    .map(([name, value]) => `${name}=${encodeURIComponent(value)}`);
  if (view) parts.unshift(`view=${view.join("/")}`);
  history.replaceState(null, "", parts.length ? `#${parts.join("&")}` : location.pathname);
}
