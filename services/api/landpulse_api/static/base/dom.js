// Building elements and keeping them current. Strings only ever become text nodes, so users'
// text stays text.

import { on } from "./state.js";

export const byId = (id) => document.getElementById(id);

/** `html("p.quiet", {title}, "text", child)`. The attributes may be left out. */
export const html = builder("http://www.w3.org/1999/xhtml");
export const svg = builder("http://www.w3.org/2000/svg");

const properties = new WeakMap(); // of each element: handlers, `value` and `checked`

function builder(namespace) {
  return (name, ...children) => {
    const [tag, ...classes] = name.split(".");
    const element = document.createElementNS(namespace, tag);
    if (classes.length) element.classList.add(...classes);
    const attributes = children[0]?.constructor === Object ? children.shift() : {};
    const own = {};
    for (const [key, value] of Object.entries(attributes)) {
      if (key === "style") Object.assign(element.style, value);
      else if (/^(on|value$|checked$)/.test(key)) own[key] = value;
      else if (key.startsWith("aria-")) element.setAttribute(key, value);
      else if (value || value === 0) element.setAttribute(key, value === true ? "" : value);
    }
    element.append(...children.flat(Infinity).filter((child) => child || child === 0));
    properties.set(element, own);
    return Object.assign(element, own);
  };
}

/** Keeps an element filled with what `draw` gives for the present state. */
export function show(element, draw) {
  let due = false;
  const redraw = () => {
    due = false;
    fill(element, draw());
  };
  on("state", () => {
    if (!due) queueMicrotask(redraw);
    due = true;
  });
  redraw();
}

/**
 * Changes what an element holds without disturbing the reader. A node with the same tag, classes
 * and `data-key` is kept, with its focus, its scroll and whether it is open.
 */
export function fill(element, ...children) {
  const focused = document.activeElement;
  patchChildren(element, html("div", children));
  if (focused.isConnected || !focused.dataset.key) return;
  const twin = element.querySelector(`[data-key="${CSS.escape(focused.dataset.key)}"]`);
  twin?.focus({ preventScroll: true });
}

const kindOf = (node) => `${node.nodeName} ${node.classList} ${node.dataset?.key}`;

function patchChildren(parent, draft) {
  const wanted = [...draft.childNodes];
  const lastUse = new Map(wanted.map((node, index) => [kindOf(node), index]));
  const old = [...parent.childNodes].reverse();
  wanted.forEach((node, index) => {
    while (old.length && !(lastUse.get(kindOf(old.at(-1))) >= index)) old.pop().remove();
    if (old.length && kindOf(old.at(-1)) === kindOf(node)) patch(old.pop(), node);
    else parent.insertBefore(node, old.at(-1) ?? null);
  });
  for (const node of old) node.remove();
}

function patch(node, draft) {
  if (node instanceof Text) {
    if (node.data !== draft.data) node.data = draft.data;
    return;
  }
  for (const name of new Set([...node.getAttributeNames(), ...draft.getAttributeNames()])) {
    const value = draft.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue;
    // The page's security policy allows no style attribute to be set as such.
    if (name === "style") node.style.cssText = draft.style.cssText;
    else if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  patchChildren(node, draft);
  // A value is set only when it changes, so that what is half typed stays.
  const [before, now] = [properties.get(node), properties.get(draft)];
  for (const [key, value] of Object.entries(now)) {
    if (key !== "value" || (value !== before.value && node.value !== `${value}`)) node[key] = value;
  }
  properties.set(node, now);
}
