// A cell's check-ins by hour of the week.

import { html, svg } from "../dom.js";
import { several } from "../format.js";
import { state } from "../state.js";

const DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const [LEFT, STEP] = [28, 13];

const clock = (hour) => `${String(hour % 24).padStart(2, "0")}:00`;
const when = (hour) => `${DAYS[Math.floor(hour / 24)]} ${clock(hour)}`;

export function hours({ hours: week, cell }) {
  if (!cell.checkins) return null;
  if (!week) return html("p.quiet", "Withheld, because too few people checked in here.");
  const most = Math.max(...week);
  const ramp = state.palette.sequential;
  const square = (checkins, hour) => {
    const fill = checkins ? ramp[Math.round((checkins / most) * (ramp.length - 1))] : "#f1f2f4";
    const [x, y] = [LEFT + STEP * (hour % 24), STEP * Math.floor(hour / 24)];
    const title = svg("title", `${when(hour)}: ${several(checkins, "check-in")}`);
    return svg("rect", { x, y, width: STEP - 1.5, height: STEP - 1.5, rx: 2, fill }, title);
  };
  const peak = `Busiest on ${when(week.indexOf(most))} local time, with ${several(most, "check-in")}.`;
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
    html("p.quiet", `${peak} An hour is left blank if one person made half of it.`),
  ];
}
