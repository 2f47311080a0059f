// When something is alive, by part of the week.

import { html } from "../base/dom.js";
import { count } from "../base/format.js";
import { meter } from "../base/parts.js";

export const PARTS = {
  morning: "Weekday mornings",
  working_hours: "Working hours",
  evening: "Weekday evenings",
  night: "Nights",
  weekend: "Weekends",
};

/** For a region or an area: anything with a `rhythm` and `visitors_PART`. */
export function partsOfWeek(figures) {
  const visitors = Object.keys(PARTS).map((part) => figures[`visitors_${part}`]);
  const most = Math.max(...visitors);
  if (!most) return null;
  const line = (title, index) => meter(title, visitors[index] / most, count(visitors[index]));
  return [
    html("ul.meters", Object.values(PARTS).map(line)),
    figures.rhythm && html("p.note", `Its rhythm: ${figures.rhythm}.`),
  ];
}
