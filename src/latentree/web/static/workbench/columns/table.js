// The codebook as a table, a page at a time.

import { button, countNoun, html, svg } from "../../dom.js";
import { checkbox, field, number, percent, select } from "../controls.js";
import { SCALES, USES, choose, codebook, own, pick, set } from "./codebook.js";

const PAGE = 50; // columns
const [WIDTH, HEIGHT] = [132, 26]; // of a chart
const FILTERS = {
  all: ["All columns", () => true],
  used: ["In the model", ({ use }) => use === "answer"],
  unused: ["Not in the model", ({ use }) => use !== "answer"],
  missing: ["With missing answers", ({ missing }) => missing > 0],
  numbers: ["Measurements", ({ kind }) => kind === "numbers"],
  changed: ["Changed by you", ({ changed }) => changed.length > 0],
};
const CHANGES = { missing: "missing codes", reference: "reference level", recode: "recoding", decimal: "decimal mark" };

export function matching(book) {
  const { search, filter, only } = own();
  const words = search.toLowerCase().split(/\s+/);
  const holdsWords = ({ name, label }) => words.every((word) => `${name} ${label}`.toLowerCase().includes(word));
  return book.columns.filter((column) => (!only || only.has(column.name)) && FILTERS[filter][1](column) && holdsWords(column));
}

function caption({ kind, labels, distinct }) {
  const listed = kind === "numbers" || distinct === labels.length ? labels.join(kind === "numbers" ? " to " : ", ") : "";
  const text = listed || (kind === "text" ? `${number(distinct)} different` : countNoun(distinct, "answer"));
  return html("div", { class: "note clipped", dir: "auto", title: text }, text);
}

function chart({ kind, labels, counts }) {
  const [most, total] = [Math.max(...counts), counts.reduce((sum, count) => sum + count, 0)];
  if (!total) return null;
  const step = Math.min(WIDTH / counts.length, 22);
  const said = (count, place) => `${labels[place]}: ${percent(count / total)}`;
  const bar = (count, place) => {
    const height = count && Math.max(1, (HEIGHT * count) / most);
    const shape = { x: place * step, y: HEIGHT - height, width: step - (kind === "numbers" ? 0.5 : 2), height };
    return svg("rect", shape, kind === "answers" && svg("title", {}, said(count, place)));
  };
  const label = kind === "answers" ? counts.map(said).join(", ") : "Histogram";
  return svg("svg", { width: WIDTH, height: HEIGHT, role: "img", "aria-label": label }, counts.map(bar));
}

let last; // the name of the box that was last ticked
let isRange = false;

function tick(name, isOn) {
  const names = matching(codebook()).map((column) => column.name);
  const ends = [names.indexOf(name), names.indexOf(isRange && names.includes(last) ? last : name)];
  const chosen = new Set(own().chosen);
  for (const other of names.slice(Math.min(...ends), Math.max(...ends) + 1)) chosen[isOn ? "add" : "delete"](other);
  last = name;
  choose(chosen);
}

/** `drawn` has what each row on the page was made from. To make them all anew would slow each click. */
function line(column, drawn) {
  const { name, label, use, scale, changed, codes, why } = column;
  const listed = codes.join(", ");
  const isChosen = own().chosen.has(name);
  const from = JSON.stringify([column, isChosen]);
  if (drawn.has(from)) return html("tr", { "data-id": name, "data-from": from });
  const picker = (field, options, value) => select(`${field === "use" ? "Use" : "Scale"} of ${name}`, options, value, (picked) => pick([name], { [field]: picked }), { class: "unlabelled", id: field });
  const open = async () => {
    choose([(last = name)]);
    await Promise.resolve(); // until the panel is drawn
    document.querySelector(".chosen h2")?.focus({ preventScroll: true });
  };
  return html(
    "tr",
    { "data-id": name, "data-from": from, class: use === "answer" ? "" : "unused", "aria-current": isChosen && "true" },
    html("td", {}, checkbox(`Choose ${name}`, isChosen, (isOn) => tick(name, isOn), { class: "unlabelled", click: (event) => (isRange = event.shiftKey) })),
    html(
      "th",
      { scope: "row" },
      button(name, open, { class: "name", id: `open ${name}`, dir: "auto" }),
      label && html("div", { class: "label", dir: "auto", title: label }, label),
      why && html("div", { class: "note" }, why),
      changed.length > 0 && html("div", { class: "note changed" }, `You set its ${changed.map((field) => CHANGES[field] ?? field).join(", ")}.`),
    ),
    column.is_split
      ? html("td", { colspan: 2, class: "note" }, "Split into a column for each option")
      : [html("td", {}, picker("use", USES, use)), html("td", {}, ["answer", "ignore"].includes(use) && picker("scale", SCALES, scale))],
    html("td", {}, chart(column), caption(column)),
    html(
      "td",
      { class: "figure" },
      column.missing > 0 && column.missing < 0.005 ? "<1%" : percent(column.missing),
      codes.length > 0 && html("div", { class: "note", title: listed }, listed.length > 8 ? countNoun(codes.length, "code") : listed),
    ),
  );
}

export function finders() {
  const { search, filter, only } = own();
  const find = (text) => set({ search: text, page: 0 });
  const filters = Object.entries(FILTERS).map(([key, [text]]) => [key, text]);
  return [
    field("Search the columns", search, () => {}, { type: "search", class: "unlabelled", placeholder: "Search the columns", input: (event) => find(event.target.value) }),
    select("Show", filters, filter, (key) => set({ filter: key, page: 0 }), { class: "unlabelled" }),
    only && button(`Only ${countNoun(only.size, "column")}. Show all`, () => set({ only: null }), { class: "quiet" }),
  ];
}

function pager(count, page) {
  const turn = (label, to) => {
    const can = to >= 0 && to * PAGE < count;
    const click = () => {
      if (!can) return;
      set({ page: to });
      document.querySelector(".tools").scrollIntoView();
    };
    return button(label, click, { id: label, "aria-disabled": String(!can) });
  };
  const said = `${number(page * PAGE + 1)} to ${number(Math.min(count, (page + 1) * PAGE))} of ${number(count)}`;
  return count > PAGE && html("div", { class: "pager" }, turn("Previous", page - 1), html("span", {}, said), turn("Next", page + 1));
}

export function columnTable(book) {
  const shown = matching(book);
  const page = Math.min(own().page, Math.max(0, Math.ceil(shown.length / PAGE) - 1));
  const isAll = shown.length > 0 && shown.every(({ name }) => own().chosen.has(name));
  const all = checkbox(`Choose all ${number(shown.length)}`, isAll, (isOn) => choose(isOn ? shown.map(({ name }) => name) : []), { class: "unlabelled", id: "all" });
  const headings = [all, "Column", "Use", "Scale", "Answers", "Missing"].map((text, place) => html("th", { scope: "col", class: place === 5 && "figure" }, text));
  const drawn = new Set([...document.querySelectorAll(".codebook [data-from]")].map((row) => row.dataset.from));
  const lines = shown.slice(page * PAGE, (page + 1) * PAGE).map((column) => line(column, drawn));
  return html(
    "div",
    { class: "card codebook" },
    html("table", { "aria-label": "Columns" }, html("thead", {}, html("tr", {}, headings)), html("tbody", {}, lines)),
    !shown.length && html("p", { class: "note empty" }, "No column matches."),
    pager(shown.length, page),
  );
}
