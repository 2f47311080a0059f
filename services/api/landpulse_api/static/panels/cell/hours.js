// A cell's check-ins by hour of the week.

import { html, svg } from "../../base/dom.js";
import { clock, DAYS, hourOfWeek, several } from "../../base/format.js";
import { state } from "../../base/state.js";
import { currentHour, currentLayer } from "../../layers.js";

const [LEFT, STEP] = [28, 13];

export function hours({ hours: week, cell }) {
  if (!cell.checkins) return null;
  if (!week) return html("p.note", "Withheld, because too few people checked in here.");
  const most = Math.max(...week);
  const now = currentLayer().name === "hour" && currentHour();
  const rhythm = cell.rhythm ? ` Its rhythm: ${cell.rhythm}.` : "";
  const ramp = state.palette.sequential;
  const square = (checkins, hour) => {
    const fill = checkins ? ramp[Math.round((checkins / most) * (ramp.length - 1))] : "#f1f2f4";
    const [x, y] = [LEFT + STEP * (hour % 24), STEP * Math.floor(hour / 24)];
    const title = svg("title", `${hourOfWeek(hour)}: ${several(checkins, "check-in")}`);
    const box = { x, y, width: STEP - 1.5, height: STEP - 1.5, rx: 2 };
    return svg("rect", { ...box, fill, "data-now": hour === now }, title);
  };
  const peak = `Busiest on ${hourOfWeek(week.indexOf(most))} local time, with ${several(most, "check-in")}.`;
  return [
    svg(
      "svg.hours",
      { viewBox: `0 0 ${LEFT + 24 * STEP} ${8 * STEP}`, role: "img", "aria-label": peak },
      week.map(square),
      DAYS.map((day, index) => svg("text", { x: 0, y: STEP * index + 9 }, day.slice(0, 3))),
      [0, 6, 12, 18].map((hour) =>
        svg("text", { x: LEFT + STEP * hour, y: 8 * STEP - 2 }, clock(hour)),
      ),
    ),
    html("p.note", `${peak}${rhythm} An hour is left blank if one person made half of it.`),
  ];
}
