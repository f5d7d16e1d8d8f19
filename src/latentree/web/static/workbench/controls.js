// Labelled controls, tables and numbers, alike in every step.

import { html } from "../dom.js";

const labelled = (label, control, { id = label, class: own = "" }) =>
  html("label", { class: `control ${own}`, "data-id": id }, html("span", {}, label), control);

/** `options` are pairs of a value and its text. The class `unlabelled` hides the label from sight. */
export function select(label, options, value, onChange, { id, class: own, ...attributes } = {}) {
  const option = ([key, text], place) => html("option", { value: place, selected: key === value && "" }, text);
  const change = (event) => onChange(options[event.target.value][0]);
  return labelled(label, html("select", { change, ...attributes }, options.map(option)), { id, class: own });
}

/** `onChange` gets the text when it is entered or left. Add `input` to hear of each key. */
export function field(label, value, onChange, { id, class: own, ...attributes } = {}) {
  const change = (event) => onChange(event.target.value);
  const input = html("input", { value: value ?? "", "data-controlled": "", dir: "auto", change, ...attributes });
  return labelled(label, input, { id, class: own });
}

/** Or a radio button, given that `type` and a `name`. */
export function checkbox(label, checked, onChange, { id = label, class: own = "", ...attributes } = {}) {
  const change = (event) => onChange(event.target.checked);
  const box = html("input", { type: "checkbox", checked: Boolean(checked) && "", "data-controlled": "", change, ...attributes });
  return html("label", { class: `tick ${own}`, "data-id": id }, box, html("span", { dir: "auto" }, label));
}

/** One of the group with this `name`, with a line about it. */
export const radioCard = (name, id, title, about, checked, onChange) =>
  checkbox([html("b", {}, title), html("small", {}, about)], checked, onChange, { type: "radio", name, id, class: "radio-card" });

export const noticeList = (said = []) => said.length > 0 && html("ul", { class: "notices" }, said.map((text) => html("li", { dir: "auto" }, text)));

/** A `<details>` that stays as the person left it. */
const unfolded = new Set();

export function fold(label, children, { id = label, ...attributes } = {}) {
  const click = (event) => (event.currentTarget.parentNode.open ? unfolded.delete(id) : unfolded.add(id));
  return html("details", { open: unfolded.has(id) && "", "data-id": id, ...attributes }, html("summary", { click }, label), children);
}

/** A heading is text, or `[text, class]`: figures have the class `figure`. A row is `{ cells, ...attributes }`. */
export function table(label, headings, rows, attributes = {}) {
  const fields = headings.map((own) => (Array.isArray(own) ? own : [own]));
  const line = ({ cells, ...own }) =>
    html("tr", own, cells.map((cell, place) => html(place ? "td" : "th", { class: fields[place][1], scope: !place && "row" }, cell)));
  const head = html("thead", {}, html("tr", {}, fields.map(([text, own]) => html("th", { scope: "col", class: own }, text))));
  const whole = html("table", { "aria-label": label }, head, html("tbody", {}, rows.map(line)));
  return html("div", { class: "scrolling", tabindex: 0, role: "group", "aria-label": label, ...attributes }, whole);
}

const formats = [];

/** With a true minus sign. What is not defined is a dash. */
export function number(value, places = 0) {
  formats[places] ??= new Intl.NumberFormat("en", { minimumFractionDigits: places, maximumFractionDigits: places });
  return value == null ? "–" : formats[places].format(value).replace(/^-(?![0.]*$)/, "−").replace("-", "");
}

export const signed = (value, places = 1) => (value > 0 ? "+" : "") + number(value, places);

export const percent = (share, places = 0) => (share == null ? "–" : `${number(100 * share, places)}%`);
