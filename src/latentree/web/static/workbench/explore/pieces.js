// What the panel's tabs share.

import { button, capital, html, svg } from "../../dom.js";
import { go, place, refresh, view } from "../bench.js";
import { percent } from "../controls.js";

export const placeOf = (selected) => ({ latent: selected?.latent, column: selected?.column });

/** For a control that goes away with the panel's content. The focus stays in the panel. */
export function follow(changes) {
  document.querySelector(".explore-body").focus({ preventScroll: true });
  go(changes);
}

const built = ([tag, attributes, ...children]) => svg(tag, attributes, children.map((own) => (Array.isArray(own) ? built(own) : own)));

const numbers = new WeakMap();
let pictures = 0;

/** From the server's nested lists. It is built once, in a shadow root, which a redraw leaves alone. */
export function picture(lists) {
  if (!numbers.has(lists)) numbers.set(lists, (pictures += 1));
  const host = html("div", { class: "picture", "data-id": numbers.get(lists) });
  const [tag, attributes, ...children] = lists;
  queueMicrotask(() => host.isConnected && host.attachShadow({ mode: "open" }).append(built([tag, { ...attributes, part: "svg" }, ...children])));
  return host;
}

export const text = (words, attributes = {}) => html("bdi", attributes, words);

export const note = (...words) => html("p", { class: "note" }, words);

export const waiting = (words) => html("p", { class: "note waiting", "data-id": "waiting" }, html("span", { class: "spinner" }), words);

export const caution = (...words) => html("p", { class: "caution" }, words);

export { noticeList as notices } from "../controls.js";

export const part = (title, about, ...children) =>
  html("section", { "data-id": title }, html("h3", {}, title, about && html("small", {}, about)), children);

const link = (label, selected, title) => html("button", { type: "button", class: "link", title, click: () => follow(placeOf(selected)) }, text(label));

export const columnLink = ({ name, label, question }) => link(label, { column: name }, question || (label !== name && name));

export const latentLink = (name) => link(name, { latent: name });

/** "a, b and c". */
export function listed(items, most = 8) {
  const own = items.length > most ? [...items.slice(0, most - 1), `${items.length - most + 1} more`] : items;
  return own.map((item, at) => [at === 0 ? "" : at === own.length - 1 ? " and " : ", ", item]);
}

export const share = (value) => (value > 0 && value < 0.005 ? "<1%" : value < 1 && value >= 0.995 ? ">99%" : percent(value));

export const swatch = ({ colour }) => html("span", { class: "swatch", style: `background: ${colour}` });

export const bar = (value, colour = "var(--blue)") =>
  html("span", { class: "bar" }, html("span", { style: `width: ${100 * value}%; background: ${colour}` }));

/** Ten steps of shade, for a probability. */
export const heat = (value) => `heat-${Math.round(10 * (value ?? 0))}`;

export const nounOf = (found) => (found.isClasses ? "class" : "state");

export const nounsOf = (found, count) => [count, found.isClasses ? "classes" : "states"].filter(Boolean).join(" ");

export const stateTitle = (found, name) => (/^\d+$/.test(name) ? `${capital(nounOf(found))}\u00a0${name}` : name);

/** Of more than a few states, there is room only for the bare names. */
export const stateHead = (found, states, at, after) =>
  html(
    "th",
    { scope: "col", class: "figure", title: states[at].about || null },
    html("span", { class: "state" }, swatch(states[at]), text(states.length > 4 ? states[at].name : stateTitle(found, states[at].name))),
    after,
  );

export const grid = (label, head, ...bodies) =>
  html(
    "div",
    { class: "scrolling", tabindex: 0, role: "group", "aria-label": label, "data-id": label },
    html("table", {}, html("thead", {}, html("tr", {}, head)), bodies),
  );

export const head = (words, own) => html("th", { scope: "col", class: own }, words);

/** What each state is, where a chart has room only for its name. */
export const stateKey = (found, states) =>
  html(
    "ul",
    { class: "key" },
    states.map((own) => html("li", {}, swatch(own), html("b", {}, text(stateTitle(found, own.name))), ` (${share(own.size)}) `, text(own.about))),
  );

/** Buttons of which one is pressed. */
export const switcher = (label, options, value, onChange) =>
  html(
    "div",
    { class: "switcher", role: "group", "aria-label": label, "data-id": label },
    options.map(([own, words]) => button(words, () => onChange(own), { id: words, "aria-pressed": String(own === value) })),
  );

export function pager({ page, perPage, count }, what, onChange) {
  if (count <= perPage) return null;
  const last = Math.min(count, perPage * (page + 1));
  const turn = (label, to, can) =>
    html("button", { type: "button", "data-id": label, "aria-disabled": String(!can), click: () => can && onChange(to) }, label);
  const range = [perPage * page + 1, last, count].map((own) => own.toLocaleString("en"));
  const where = html("span", { class: "note", role: "status" }, `${what} ${range[0]} to ${range[1]} of ${range[2]}`);
  return html("div", { class: "pager", "data-id": "pager" }, where, turn("Previous", page - 1, page > 0), turn("Next", page + 1, last < count));
}

/** State that need not outlast a reload. It starts afresh whenever `subject` changes. */
export function passing(initial) {
  let about, state;
  return (subject) => {
    if (subject !== about || !state) [about, state] = [subject, { ...initial }];
    const set = (changes) => {
      Object.assign(state, changes);
      refresh();
    };
    return [state, set];
  };
}

const MAX_REMEMBERED = 150; // fewer than the views that are kept
const begun = new Set();
let slow; // the last that was asked for

/**
 * As `view`, for slow work, which may be refused. One is asked for at a time, so that it never takes up
 * the browser's few connections, and what the person has already left is never begun.
 */
export function later(name, request) {
  const { project } = place();
  const key = JSON.stringify([project, name, request]);
  if (!begun.has(key)) {
    if (slow?.project === project && view(slow.name, slow.request, { quiet: true }) === undefined) return undefined;
    if (begun.size > MAX_REMEMBERED) begun.clear();
    begun.add(key);
    slow = { project, name, request };
  }
  return view(name, request, { quiet: true });
}

const wanted = new Set();

/** On a large table, slow work waits for this button. It is null once the work may begin. */
export function consent(found, label) {
  const key = `${place().project} ${found.version} ${label}`;
  if (!found.isLarge || wanted.has(key)) return null;
  return html("p", {}, button(label, () => refresh(wanted.add(key)), { id: label }));
}
