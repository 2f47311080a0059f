// Adding sites and areas, and the list of them.

import { html } from "../base/dom.js";
import { dotted, several } from "../base/format.js";
import { action, row, select, showMore } from "../base/parts.js";
import { emit, open, state, update } from "../base/state.js";
import { legend } from "../questions/legend.js";
import { answered } from "../server/answers.js";
import { addFiles } from "./files.js";
import { finishArea, ranked, REACHES, summaries } from "./sites.js";

const HINTS = {
  site: "Choose the site's place on the map.",
  area: "Choose each corner on the map, then the first again.",
};

let rows = 25;

export function sites() {
  const { tool, sketch } = state;
  const toggle = (title, name) =>
    action(title, () => update({ tool: tool === name ? null : name, sketch: [] }), {
      "aria-pressed": tool === name,
    });
  const file = html("input.unseen", {
    type: "file",
    multiple: true,
    onchange: ({ target }) => addFiles(target.files).then(() => (target.value = "")),
  });
  return [
    html(
      "div.actions",
      toggle("Add a site", "site"),
      toggle("Draw an area", "area"),
      html("label.action", file, "Open a file"),
    ),
    html(
      "p.about",
      HINTS[tool] ?? "Or drop a CSV, Excel or GeoJSON file of sites or areas on the page.",
    ),
    sketch.length > 2 && html("button.primary", { onclick: finishArea }, "Finish the area"),
    state.sites.length ? list() : legend(),
  ];
}

function list() {
  const all = ranked();
  const more = () => {
    rows *= 3;
    update();
  };
  return html(
    "div",
    { id: "list" },
    html(
      "h2",
      several(all.length, "site"),
      action("Remove all", () => open({ sites: [] })),
    ),
    html("ol.rows.removable", all.slice(0, rows).map(rowOf)),
    showMore(rows, all.length, more),
    answered(summaries, () => null),
    select("A site stands for", Object.entries(REACHES), state.reach, (reach) => update({ reach })),
    html(
      "button.primary",
      { "data-key": "compare", onclick: () => open({ comparing: true }) },
      "Compare side by side",
    ),
  );
}

function rowOf({ number, name, geometry, summary }) {
  const known = summary?.places != null;
  const item = row({
    key: `site ${number}`,
    mark: html("span.rank", number),
    title: name,
    detail: known ? dotted(summary.land_use, several(summary.places, "place")) : summary?.note,
    onclick: () => geometry && emit("visit", summary?.catchment ?? geometry),
  });
  const onclick = () => update({ sites: state.sites.toSpliced(number - 1, 1) });
  item.append(html("button.remove", { "aria-label": `Remove ${name}`, onclick }, "×"));
  return item;
}
