// Make elements. Text only ever becomes text nodes, so nothing in a table can become markup.

export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value);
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

/** `id` lets the focus find the same button again, once it is redrawn. */
export function button(label, action, { key, id, ...attributes } = {}) {
  const own = { type: "button", "data-key": key, "aria-keyshortcuts": key, "data-id": id };
  const hint = key && html("kbd", { "aria-hidden": "true" }, key.toUpperCase());
  const click = single(action);
  return html("button", { ...own, click, ...attributes }, html("span", {}, label), hint);
}

/** Unseen, and pressed by Esc. */
export const escape = (click) => html("button", { hidden: "", "data-key": "escape", click });

/** Replace an element's content, and keep the focus on the same control, or else on `fallback`. */
export function redraw(parent, children, fallback = byId("heading")) {
  const focused = parent.contains(document.activeElement) && document.activeElement;
  parent.replaceChildren(...present([children]));
  if (!focused || focused === parent) return;
  const controls = [...parent.querySelectorAll("[data-id]")];
  const same = controls.find((control) => control.dataset.id === focused.dataset.id);
  (same ?? fallback).focus({ preventScroll: true });
}

export const countNoun = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const capital = (text) => text[0].toUpperCase() + text.slice(1);

/** The key for the nth choice, from 0. */
export const digit = (place) => (place < 9 ? String(place + 1) : undefined);

export function speak(text) {
  byId("spoken").textContent = text;
}
