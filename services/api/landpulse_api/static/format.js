// Numbers and times as people read them. What is not known is a dash, never 0.

const known = (write) => (value) => (value == null ? "–" : write(value));
const compact = new Intl.NumberFormat("en", { notation: "compact" });
const relative = new Intl.RelativeTimeFormat("en", { style: "narrow" });
const UNITS = { day: 86_400, hour: 3600, minute: 60, second: 1 };

export const count = known((value) => Math.round(value).toLocaleString("en"));
export const short = known((value) => compact.format(value));
export const percent = known((value) => `${Math.round(100 * value)}%`);
export const score = known((value) => value.toFixed(2).replace("-", "−"));
export const several = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const words = (name) => sentence(name.replaceAll("_", " "));

export const distance = (metres) =>
  metres < 995 ? `${5 * Math.round(metres / 5)} m` : `${(metres / 1000).toFixed(1)} km`;

export const area = (squareMetres) =>
  squareMetres < 9500 ? `${count(squareMetres)} m²` : `${(squareMetres / 10_000).toFixed(1)} ha`;

/** `time` is ISO text, or seconds since 1970. */
export const ago = known((time) => {
  const seconds = (Date.now() - new Date(typeof time === "number" ? 1000 * time : time)) / 1000;
  if (seconds < 5) return "just now";
  const [unit, length] = Object.entries(UNITS).find(([, each]) => seconds >= each);
  return relative.format(-Math.floor(seconds / length), unit);
});
