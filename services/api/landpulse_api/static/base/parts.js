// The small things that every panel is made of.

import { html } from "./dom.js";
import { ago, count, sentence } from "./format.js";

export const swatch = (colour) => html("i.swatch", { style: { backgroundColor: colour } });

export function bar(share, colour = "") {
  return html("span.bar", html("i", { style: { width: `${100 * share}%`, background: colour } }));
}

/** An item of `ul.meters`. */
export const meter = (label, share, figure, colour) =>
  html("li", html("span", label), bar(share, colour), html("span.figure", figure));

/** A button in `ol.rows`, with a mark on the left and a figure on the right. */
export function row({ key, mark, title, detail, figure, onclick, current = false }) {
  const text = html("span.text", html("b", title), detail && html("small", detail));
  const attributes = { "data-key": key, "aria-current": current, onclick };
  return html("li", html("button", attributes, mark, text, html("span.figure", figure)));
}

/** Radio buttons drawn as chips. `options` are [value, title]. */
export function choices(label, options, chosen, choose) {
  const chip = ([value, title]) => {
    const input = { type: "radio", name: label, checked: value === chosen };
    return html("label", html("input", { ...input, onchange: () => choose(value) }), title);
  };
  const group = { role: "radiogroup", "aria-label": label, "data-key": label };
  return html("div.choices", group, options.map(chip));
}

export function select(label, options, value, choose) {
  const items = options.map(([value, title]) => html("option", { value }, title));
  const onchange = ({ target }) => choose(target.value);
  return html("label.field", label, html("select", { value, onchange }, items));
}

export const action = (title, onclick, more = {}) =>
  html("button.action", { onclick, ...more }, title);

/** A titled part of a panel. With nothing to say, it is left out. */
export const section = (title, content) =>
  content &&
  html("section", { "aria-label": title, "data-key": title }, html("h3", title), content);

/** Rows of [name, value, whether it is a worry]. */
export function facts(rows) {
  const pair = ([name, value, worry]) => [html("dt", name), html(worry ? "dd.bad" : "dd", value)];
  return html("dl", rows.filter(Boolean).map(pair));
}

/** What the server wrote for a terminal, as a sentence with its `commands` set as code. */
export const prose = (text) =>
  sentence(text.replace(/[^.…?]$/, "$&."))
    .split("`")
    .map((part, index) => (index % 2 ? html("code", part) : part));

export const callout = (text) => text && html("p.callout", prose(text));

/** The foot of a list that shows only some of its rows. */
export function showMore(shown, total, onclick) {
  if (shown >= total) return null;
  const tally = html("small", `${count(shown)} of ${count(total)}`);
  return html("p.more", tally, action("Show more", onclick));
}

/** How long ago something was. `time` is ISO text, or seconds since 1970. */
export function since(time) {
  if (time == null) return "–";
  const date = new Date(typeof time === "number" ? 1000 * time : time);
  return html(
    "time.ago",
    { datetime: date.toISOString(), title: date.toLocaleString() },
    ago(date),
  );
}

export function keepTime() {
  setInterval(() => {
    for (const time of document.querySelectorAll("time.ago")) {
      time.textContent = ago(new Date(time.dateTime));
    }
  }, 1000);
}
