// Building elements. Strings only ever become text nodes, so users' text stays text.

export const byId = (id) => document.getElementById(id);

/** `html("p.quiet", {title}, "text", child)`. The attributes may be left out. */
export const html = builder("http://www.w3.org/1999/xhtml");
export const svg = builder("http://www.w3.org/2000/svg");

function builder(namespace) {
  return (name, ...children) => {
    const [tag, ...classes] = name.split(".");
    const element = document.createElementNS(namespace, tag);
    if (classes.length) element.classList.add(...classes);
    const attributes = children[0]?.constructor === Object ? children.shift() : {};
    for (const [key, value] of Object.entries(attributes)) {
      if (key === "style") Object.assign(element.style, value);
      else if (key.startsWith("on")) element[key] = value;
      else if (value !== false) element.setAttribute(key, value === true ? "" : value);
    }
    element.append(...children.flat(Infinity).filter((child) => child || child === 0));
    return element;
  };
}

/**
 * Replaces what an element holds without disturbing the reader: children that are the same stay,
 * and descendants with a `data-key` keep their focus and stay open or shut.
 */
export function fill(element, ...children) {
  const keyed = (root) => [...root.querySelectorAll("[data-key]")];
  const draft = html("div", children);
  const opened = new Map(keyed(element).map(({ dataset, open }) => [dataset.key, open]));
  for (const fresh of keyed(draft)) {
    if ("open" in fresh) fresh.open = opened.get(fresh.dataset.key) ?? fresh.open;
  }
  const focused = document.activeElement;
  const [before, after] = [[...element.childNodes], [...draft.childNodes]];
  before.forEach((old, index) => {
    if (index >= after.length) old.remove();
    else if (!old.isEqualNode(after[index])) old.replaceWith(after[index]);
  });
  element.append(...after.slice(before.length));
  if (!focused || focused.isConnected) return;
  const key = focused.closest("[data-key]")?.dataset.key;
  const heir = keyed(element).find(({ dataset }) => dataset.key === key);
  (heir?.querySelector("summary") ?? heir)?.focus({ preventScroll: true });
}

export const swatch = (colour) => html("i.swatch", { style: { background: colour } });

export function bar(share, colour = "") {
  return html("span.bar", html("i", { style: { width: `${100 * share}%`, background: colour } }));
}

/** A button in a list, with a mark on the left and a figure on the right. */
export function row({ key, mark, title, detail, figure, onclick }) {
  const text = html("span.text", html("b", title), detail && html("small", detail));
  return html(
    "li",
    html("button", { "data-key": key, onclick }, mark, text, html("span.figure", figure)),
  );
}

/** One of several radio buttons, drawn as a chip. */
export function choice(group, value, title, onchange) {
  return html("label", html("input", { type: "radio", name: group, value, onchange }), title);
}
