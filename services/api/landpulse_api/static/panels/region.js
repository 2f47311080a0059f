// A region: what it is called, why it ranks where it does, and what is in it.

import { html } from "../base/dom.js";
import { area, count, dotted, score, several, words } from "../base/format.js";
import { allBut, collection, feature } from "../base/geometry.js";
import { action, meter, section } from "../base/parts.js";
import { state } from "../base/state.js";
import { follow } from "../server/answers.js";
import { one } from "../server/api.js";
import { addSites } from "../sites/sites.js";
import { partsOfWeek } from "./week.js";

const GONE = "This region is no longer on the map";

const answer = follow(
  ({ region: id }) => id,
  (id, options) => one("v1/regions", id, GONE, options),
);

export const region = { noun: "Region", answer, heading, body, outline };

function outline() {
  const { geometry, properties } = answer.data ?? {};
  if (!geometry) return null;
  const wider = feature(properties.area, { wider: true });
  return collection([feature(geometry), wider, feature(allBut(geometry), { veil: true })]);
}

function heading({ properties: { name, rank, function: of, confidence, ...size } }) {
  const title = state.status.functions[of]?.title ?? words(of);
  const visitors = size.visitors && several(size.visitors, "visitor");
  return {
    mark: html("span.rank", rank),
    title: name ?? `Area ${rank}`,
    facts: [
      `${title}, with a score of ${score(confidence)}`,
      html("small", dotted(several(size.places, "place"), area(size.core_m2), visitors)),
    ],
  };
}

function body({ geometry, properties }) {
  const { name, why, anchors, categories, satisfies_titles: satisfied } = properties;
  const most = Math.max(...Object.values(categories));
  const mix = Object.entries(categories).map(([kind, n]) => meter(kind, n / most, count(n)));
  const each = (kind, names) =>
    names.length > 0 &&
    html(
      kind,
      names.map((text) => html("li", text)),
    );
  return [
    section("Why it ranks here", why && html("p", why)),
    section("Leading places", each("ul.tags", anchors)),
    section("What is in it", mix.length > 0 && html("ul.meters", mix)),
    section("What it offers", each("ul.ticked", satisfied)),
    section("Visitors through the week", partsOfWeek(properties)),
    html(
      "section",
      action("Compare with other sites", () => addSites([{ geometry, name }])),
      html("p.note", "The solid line is its core, and the dashed one the wider area."),
    ),
  ];
}
