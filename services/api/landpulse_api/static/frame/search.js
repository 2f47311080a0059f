// The search box: places, streets, neighbourhoods, regions and coordinates.

import { byId, html, show } from "../base/dom.js";
import { distance, dotted, leaf, sentence } from "../base/format.js";
import { centreOf, metresBetween } from "../base/geometry.js";
import { showMore } from "../base/parts.js";
import { emit, open, state, update, watch } from "../base/state.js";
import { answered, follow } from "../server/answers.js";
import { get } from "../server/api.js";

const [PAGE, LARGEST_PAGE] = [10, 1000];

const input = byId("query");
let asked = null; // {q, lat, lon}, while the suggestions are open
let [active, pages, chosen] = [0, 1, false];

const results = follow(
  () => asked,
  async (query, options) => {
    const [wanted, found] = [PAGE * pages ** 2, []];
    for (;;) {
      const page = { offset: found.length, limit: Math.min(wanted - found.length, LARGEST_PAGE) };
      const { features, next, numberMatched } = await get(
        "v1/search",
        { ...query, ...page },
        options,
      );
      found.push(...features);
      if (!next || found.length >= wanted) return { features: found, total: numberMatched };
    }
  },
  30_000,
);

export function startSearch() {
  input.oninput = input.onfocus = ask;
  input.onblur = dismiss;
  input.onkeydown = press;
  byId("suggestions").onmousedown = (event) => event.preventDefault(); // the box keeps the focus
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input:is([type=search], [type=password])"))
      return;
    event.preventDefault();
    input.select();
  });
  show(byId("suggestions"), suggestions);
  watch(
    () => [Boolean(asked), results.data?.features[active] && `result-${active}`],
    ([asking, id]) => {
      byId("suggestions").hidden = !asking;
      input.setAttribute("aria-expanded", asking);
      input.setAttribute("aria-activedescendant", id ?? "");
      byId(id)?.scrollIntoView({ block: "nearest" });
    },
  );
  // Enter may come before the answer does.
  watch(
    () => chosen && results.data?.features[active],
    (result) => result && visit(result),
  );
}

function ask() {
  const [q, [, lat, lon]] = [input.value.trim(), state.view ?? []];
  [asked, active, pages, chosen] = [q ? { q, lat, lon } : null, 0, 1, false];
  update(q ? {} : { found: null });
}

function dismiss() {
  [asked, chosen] = [null, false];
  update();
}

function more() {
  pages += 1;
  results.reload();
}

function press(event) {
  const { features = [], total = 0 } = results.data ?? {};
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step || event.key === "Enter") {
    if (!asked) ask();
    if (step && active + step === features.length - 1 && features.length < total) more();
    if (step) active = Math.max(Math.min(active + step, features.length - 1), 0);
    else chosen = true;
    update();
  } else if (event.key === "Escape" && asked) dismiss();
  else return;
  event.preventDefault();
  event.stopPropagation();
}

function suggestions() {
  if (!asked) return null;
  // While the next letter is looked up, the last answers stay, so that the list does not jump.
  const waiting = !results.data && !results.error && results.latest?.total;
  return waiting ? list(results.latest) : answered(results, list);
}

function list({ features, total }) {
  if (!total) return html("p.quiet", "Nothing on this map has that name or position.");
  const option = (result, index) => {
    const { name, kind, category, address } = result.properties;
    const what = kind === "place" ? leaf(category) : dotted(sentence(kind), category);
    const own = { id: `result-${index}`, role: "option", "aria-selected": index === active };
    const near = address && !address.startsWith(name) && `near ${address}`;
    const text = html("span", html("b", name), html("small", dotted(what, near)));
    return html(
      "li",
      { ...own, onclick: () => visit(result) },
      text,
      html("small.figure", away(result)),
    );
  };
  const box = { id: "results", role: "listbox", "aria-busy": !results.data };
  return [html("ul", box, features.map(option)), showMore(features.length, total, more)];
}

/** How far a result is from the middle of the map, which tells like names apart. */
function away({ geometry }) {
  return asked.lat != null && distance(metresBetween([asked.lon, asked.lat], centreOf(geometry)));
}

function visit(result) {
  const { name, kind, cell_id: cell, region_id: region, function: of } = result.properties;
  input.value = name;
  dismiss();
  if (matchMedia("(pointer: coarse)").matches) input.blur(); // or the keyboard hides the map
  const shown = kind === "region" ? { region, layer: "score", function: of } : { cell };
  open({ ...shown, found: kind === "region" ? null : result });
  emit("visit", result.geometry);
}
