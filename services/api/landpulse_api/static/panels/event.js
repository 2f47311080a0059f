// A surge or a drop in the number of people.

import { html } from "../base/dom.js";
import { area, count, leaf, period } from "../base/format.js";
import { collection } from "../base/geometry.js";
import { action, meter, section, swatch } from "../base/parts.js";
import { open, state } from "../base/state.js";
import { unusual } from "../questions/lists.js";
import { follow } from "../server/answers.js";
import { one } from "../server/api.js";

const GONE = "This event has been corrected or withdrawn";

const answer = follow(
  ({ event: id }) => id,
  (id, options) => one("v1/unusual", id, GONE, options),
);

export const event = {
  noun: "Unusual activity",
  answer,
  heading,
  body,
  outline: () => answer.data && collection([answer.data]),
};

function heading({ properties }) {
  const { title, colour } = unusual.describe(properties);
  const when = period(properties.start, properties.end, state.status.timezone);
  return {
    mark: swatch(colour),
    title,
    facts: [when, html("small", `Local time · ${area(properties.area_m2)}`)],
  };
}

function body({ properties }) {
  const { observed, expected, direction, categories, cell_id: cell } = properties;
  const [most, { colour }] = [Math.max(observed, expected), unusual.describe(properties)];
  const kinds = categories.map((category) => html("li", { title: category }, leaf(category)));
  return [
    section("People", [
      html(
        "ul.meters",
        meter("Seen", observed / most, count(observed), colour),
        meter(
          "Usual",
          expected / most,
          expected < 10 ? expected.toFixed(1) : count(expected),
          "#9aa0a8",
        ),
      ),
      html(
        "p.note",
        "Usual for these hours in the weeks before, given how busy the rest of the city was.",
      ),
    ]),
    section(
      direction === "up" ? "Where they went" : "What lost most",
      kinds.length > 0 && html("ul.tags", kinds),
    ),
    cell &&
      html(
        "section",
        action("What is here?", () => open({ cell })),
      ),
  ];
}
