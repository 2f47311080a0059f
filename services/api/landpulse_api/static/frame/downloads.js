// Saving what is on the screen: a picture, the cells in view, and the list.

import { byId, html, show } from "../base/dom.js";
import { collection, centreOf } from "../base/geometry.js";
import { action } from "../base/parts.js";
import { state } from "../base/state.js";
import { currentLayer } from "../layers.js";
import { currentList, wholeList } from "../questions/list.js";
import { features, request } from "../server/api.js";
import { PATIENCE, summaries, summaryRequest } from "../sites/sites.js";
import { notify } from "./notices.js";
import { picture } from "./picture.js";

/** `map` is missing where the browser cannot draw one. */
export function startDownloads(map) {
  const cells = async () =>
    (await features("v1/cells", { bbox: state.inView.bbox }, Infinity)).features;
  const line = (title, ...buttons) =>
    html("p", { role: "group", "aria-label": title }, html("span", title), buttons);
  const table = (title, name, load) =>
    line(
      title,
      action("CSV", () => save(`${name}.csv`, async () => csv(await load()))),
      action("GeoJSON", () => save(`${name}.geojson`, async () => geoJson(await load()))),
    );
  byId("downloads").onbeforetoggle = ({ target }) => {
    const { bottom, right } = byId("download").getBoundingClientRect();
    target.style.inset = `${bottom + 6}px ${innerWidth - right}px auto auto`;
  };
  show(byId("downloads"), () => [
    map &&
      line(
        "This picture",
        action("PNG", () => save("map.png", () => picture(map))),
      ),
    state.inView && table("Cells in view", "cells", cells),
    currentList() && table("The whole list", currentLayer().name, wholeList),
    summaries.data && table("Your sites", "sites", () => summaries.data),
    summaries.data &&
      line(
        "A report on them",
        action("HTML", () => save("sites.html", report)),
      ),
  ]);
}

/** Saves the blob that `make` gives, under the city's name. */
async function save(name, make) {
  byId("downloads").hidePopover();
  notify("download", "Preparing the file…");
  try {
    const href = URL.createObjectURL(await make());
    html("a", { href, download: `${state.status.name ?? "Landpulse"} ${name}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    notify("download");
  } catch ({ message }) {
    notify("download", `Nothing was saved: ${message}`);
  }
}

async function report() {
  return (await request("v1/summarize/report", { ...summaryRequest(), patience: PATIENCE })).blob();
}

function geoJson(found) {
  const whole = { ...collection(found), attribution: state.status.attribution };
  return new Blob([JSON.stringify(whole)], { type: "application/geo+json" });
}

function csv(found) {
  const rows = found.map(({ geometry, properties }) => {
    const [lon, lat] = geometry ? centreOf(geometry).map((degrees) => +degrees.toFixed(6)) : [];
    const flat = Object.entries(properties).filter(([, value]) => !value?.coordinates);
    return { lon, lat, ...Object.fromEntries(flat) };
  });
  const columns = [...new Set(rows.flatMap(Object.keys))];
  const lines = [columns, ...rows.map((row) => columns.map((name) => row[name]))];
  // The mark at the start tells Excel that this is UTF-8.
  const text = lines.map((line) => `${line.map(field).join(",")}\r\n`);
  return new Blob(["\ufeff", ...text], { type: "text/csv" });
}

function field(value) {
  if (value == null || typeof value === "number") return value;
  // A spreadsheet would run a text that starts like a formula.
  return `"${plain(value)
    .replace(/^[=+\-@\t\r]/, "'$&")
    .replaceAll('"', '""')}"`;
}

function plain(value) {
  if (typeof value !== "object" || !value) return String(value);
  const named = Object.entries(value).map(([name, each]) => `${name}: ${plain(each)}`);
  return (Array.isArray(value) ? value.map(plain) : named).join("; ");
}
