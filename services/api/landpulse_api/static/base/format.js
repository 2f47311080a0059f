// Numbers and times as people read them. What is not known is a dash, never 0.

const known = (write) => (value) => (value == null ? "–" : write(value));
const compact = new Intl.NumberFormat("en", { notation: "compact" });
const relative = new Intl.RelativeTimeFormat("en", { style: "narrow" });
const UNITS = { day: 86_400, hour: 3600, minute: 60, second: 1 };

export const DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
export const HOURS = 24 * DAYS.length;

export const count = known((value) => Math.round(value).toLocaleString("en"));
export const short = known((value) => compact.format(value));
export const percent = known((value) => `${Math.round(100 * value)}%`);
export const score = known((value) => value.toFixed(2).replace("-", "−"));
export const several = (number, noun, plural = `${noun}s`) =>
  `${count(number)} ${number === 1 ? noun : plural}`;
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const words = (name) => sentence(name.replaceAll("_", " "));
export const leaf = (category) => category.split(" > ").at(-1);
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");

export const distance = (metres) =>
  metres < 995 ? `${5 * Math.round(metres / 5)} m` : `${(metres / 1000).toFixed(1)} km`;

export const area = known((squareMetres) => {
  if (squareMetres < 9500) return `${count(squareMetres)} m²`;
  const hectares = squareMetres / 10_000;
  return `${hectares < 100 ? hectares.toFixed(1) : count(hectares)} ha`;
});

export const clock = (hour) => `${String(hour % 24).padStart(2, "0")}:00`;
export const hourOfWeek = (hour) => `${DAYS[Math.floor(hour / 24)]} ${clock(hour)}`;

export const day = (date) =>
  new Date(date).toLocaleDateString("en-GB", { dateStyle: "medium", timeZone: "UTC" });

/** From one ISO time to another, on a city's clock. */
export function period(start, end, timeZone) {
  const style = { dateStyle: "medium", timeStyle: "short", timeZone };
  return new Intl.DateTimeFormat("en-GB", style).formatRange(new Date(start), new Date(end));
}

export function ago(date) {
  const seconds = (Date.now() - date) / 1000;
  if (seconds < 5) return "just now";
  const [unit, length] = Object.entries(UNITS).find(([, each]) => seconds >= each);
  return relative.format(-Math.floor(seconds / length), unit);
}
