// Make elements. Text only ever becomes text nodes, so nothing in a table can become markup.

export const byId = (id) => document.getElementById(id);

export const heading = () => document.querySelector("main > h1, main > :not([hidden]) h1");

const listeners = new WeakMap(); // the names of each element's handlers, such as "onclick"

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function fill(element, attributes, children) {
  listeners.set(element, []);
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") element.style.cssText = value; // the page's policy refuses the attribute
    else if (typeof value === "function") {
      element[`on${name}`] = (event) => void value(event); // to return false would cancel it
      listeners.get(element).push(`on${name}`);
    } else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** The second click of a double click would land on a question that nobody has read. */
export const single = (action) => (event) => event.detail > 1 || action(event);

/** `id` tells it from its neighbours in a redraw. */
export function button(label, action, { key, id, ...attributes } = {}) {
  const own = { type: "button", "data-key": key, "aria-keyshortcuts": key, "data-id": id };
  const hint = key && html("kbd", { "aria-hidden": "true" }, key === "escape" ? "Esc" : key.toUpperCase());
  const click = single(action);
  return html("button", { ...own, click, ...attributes }, html("span", {}, label), hint);
}

/** Unseen, and pressed by Esc. */
export const escape = (click) => html("button", { hidden: "", "data-key": "escape", click });

/** Make `old` look and act like `fresh`. Its scrolling stays, as does typing unless `data-controlled`. */
function patch(old, fresh) {
  if (!(old instanceof Element)) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  if (fresh.dataset.from && fresh.dataset.from === old.dataset.from) return; // made from the same data
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    if (name === "style") old.style.cssText = value;
    else if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  if ("controlled" in fresh.dataset) {
    old.checked = fresh.checked;
    if (old !== document.activeElement) old.value = fresh.value;
  }
  const chosen = fresh instanceof HTMLSelectElement && fresh.value;
  for (const name of [...listeners.get(old), ...listeners.get(fresh)]) old[name] = fresh[name];
  listeners.set(old, listeners.get(fresh));
  patchChildren(old, [...fresh.childNodes]);
  if (chosen !== false && old.value !== chosen) old.value = chosen;
}

function patchChildren(parent, children) {
  const unused = [...parent.childNodes];
  const nodes = children.map((fresh) => {
    const isSame = (old) => old.nodeName === fresh.nodeName && old.dataset?.id === fresh.dataset?.id;
    const place = unused.findIndex(isSame);
    if (place < 0) return fresh;
    patch(unused[place], fresh);
    return unused.splice(place, 1)[0];
  });
  unused.forEach((old) => old.remove());
  nodes.forEach((node, place) => {
    while (parent.childNodes[place] !== node) {
      // To move an element takes the focus from it, so the others move round it.
      if (node.contains(document.activeElement)) parent.append(parent.childNodes[place]);
      else parent.insertBefore(node, parent.childNodes[place] ?? null);
    }
  });
}

/**
 * Give an element this content. Elements of the same tag and `data-id` are kept and brought up to
 * date, so a handler must reach them through its event, and not hold on to those it was made with.
 */
export function redraw(parent, children) {
  const focused = parent.contains(document.activeElement) && document.activeElement;
  const fresh = html("div", {}, children);
  patchChildren(parent, [...fresh.childNodes]);
  if (!focused || focused.isConnected) return;
  const controls = [...parent.querySelectorAll("button[data-id]")];
  const same = controls.find((control) => control.dataset.id === focused.dataset.id);
  (same ?? heading())?.focus({ preventScroll: true });
}

export const countNoun = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const capital = (text) => text[0].toUpperCase() + text.slice(1);

/** The key for the nth choice, from 0. */
export const digit = (place) => (place < 9 ? String(place + 1) : undefined);

export function speak(text) {
  byId("spoken").textContent = text;
}
