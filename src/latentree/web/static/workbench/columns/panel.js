// Change the chosen columns, one or many: their use and scale, and their answers.

import { button, countNoun, html } from "../../dom.js";
import { checkbox, field, fold, number, select } from "../controls.js";
import { ROLES, SCALES, USES, answersTo, choose, edit, own, pick, set } from "./codebook.js";
import { matching } from "./table.js";

const MIXED = [null, "(they differ)"];

function shared(columns, field) {
  const values = new Set(columns.map((column) => column[field]));
  return values.size === 1 ? columns[0][field] : null;
}

function picker(label, options, columns, field) {
  const value = shared(columns, field);
  const change = (picked) => picked !== null && pick(columns.map(({ name }) => name), { [field]: picked });
  return select(label, value === null ? [MIXED, ...options] : options, value, change);
}

/** A box to type in, with its button. It is emptied if `submit` succeeds. */
function entry(label, action, submit, attributes = {}) {
  const send = async (event) => {
    event.preventDefault();
    const input = event.currentTarget.querySelector("input");
    if (input.value.trim() && (await submit(input.value.trim()))) input.value = "";
  };
  const control = html("label", { class: "control" }, html("span", {}, label), html("input", { dir: "auto", ...attributes }));
  return html("form", { submit: send, "data-id": action }, control, html("button", {}, action));
}

/** Its arrows give `onOrder` all the answers in their new order. */
export function arrows(order, place, onOrder) {
  const arrow = (sign, word, to) => {
    const can = to >= 0 && to < order.length;
    const click = () => can && onOrder(order.toSpliced(place, 1).toSpliced(to, 0, order[place]));
    return html("button", { type: "button", class: "quiet arrow", "aria-label": `Move ${order[place]} ${word}`, "aria-disabled": String(!can), click }, sign);
  };
  return [arrow("↑", "up", place - 1), arrow("↓", "down", place + 1)];
}

export const tallied = (count, most) => [
  html("span", { class: "bar" }, html("span", { style: `width: ${(100 * count) / (most || 1)}%` })),
  html("span", { class: "count" }, number(count)),
];

function answerList(names, held) {
  const { moving } = own();
  const given = moving ? moving.flatMap((answer) => held.given.filter((other) => other.answer === answer)) : held.given;
  const order = given.map(({ answer }) => answer);
  const most = Math.max(held.blank, ...[...given, ...held.absent].map(({ count }) => count));
  const ticked = order.filter((answer) => own().ticked.has(answer));
  const canOrder = held.is_ordered && held.is_alike && order.length > 1;
  const reorder = (moved) => {
    edit(names, { order: moved });
    set({ moving: moved }); // which shows until the server's reply does
  };
  const apply = async (changes) => {
    const reply = await edit(names, changes);
    if (reply) set({ ticked: new Set() });
    return reply;
  };
  const item = ({ answer, count, members }, place) => {
    const toggle = (isOn) => set({ ticked: new Set(isOn ? [...ticked, answer] : ticked.filter((other) => other !== answer)) });
    const parts = html("div", { class: "note parts", dir: "auto" }, `From ${members.join(", ")}`, button("Take back", () => apply({ unmerge: answer }), { class: "quiet" }));
    return html("li", { "data-id": answer }, checkbox(answer, ticked.includes(answer), toggle), tallied(count, most), canOrder && arrows(order, place, reorder), members.length > 0 && parts);
  };
  const absent = ({ answer, count }) =>
    html("li", { "data-id": answer }, html("span", { dir: "auto" }, answer), html("span", { class: "count" }, number(count)), button("Count as an answer", () => apply({ not_missing: [answer] }), { class: "quiet" }));
  const action = ticked.length > 1 ? "Merge" : "Rename";
  const hint = held.is_ordered ? "Tick answers to merge them, rename one, or treat them as missing." : "The least and greatest values, and any words. Tick those that stand for no answer.";
  return [
    given.length > 0 &&
      html(
        "section",
        { "data-id": "given" },
        html("h3", {}, "Answers", canOrder && button("Reverse the order", () => reorder(order.toReversed()), { class: "quiet" })),
        html("ul", { class: "answers" }, given.map(item)),
        ticked.length
          ? html(
              "div",
              { class: "stack ticked" },
              held.is_ordered && entry(ticked.length > 1 ? "Name of the merged answer" : "New name", action, (into) => apply({ merge: ticked, into }), { required: "" }),
              button("Treat as missing", () => apply({ missing: ticked })),
            )
          : html("p", { class: "note" }, hint),
      ),
    html(
      "section",
      { "data-id": "absent" },
      html("h3", {}, "Missing"),
      html("ul", { class: "answers" }, html("li", {}, html("span", {}, "Empty cells"), html("span", { class: "count" }, number(held.blank))), held.absent.map(absent)),
      entry("Codes for no answer, such as 98, 99", "Add", (text) => apply({ missing: text.split(/\s*[,;]\s*/).filter(Boolean) })),
    ),
  ];
}

function more(columns, names, held) {
  const levels = [["", "The commonest answer"], ...held.given.map(({ answer }) => [answer, answer])];
  return fold(
    "Label, reference level and recoding",
    html(
      "div",
      { class: "stack" },
      columns.length === 1 && field("Label", columns[0].label, (label) => edit(names, { label }), { id: `label ${names[0]}` }),
      held.is_ordered && picker("Reference level, as a predictor", levels, columns, "reference"),
      field("Recoding rules, such as 18-34=young | 35+=older", held.rules, (rules) => edit(names, { rules }), { id: `rules ${names[0]}` }),
    ),
  );
}

export function panel(book) {
  const columns = book.columns.filter(({ name }) => own().chosen.has(name));
  if (!columns.length) return null;
  const names = columns.map(({ name }) => name);
  const [first] = columns;
  const isOne = columns.length === 1;
  if (book.isFresh && answersTo(book, names)) own().moving = null;
  const held = answersTo(book, names, { keep: true });
  const hidden = columns.length - matching({ columns }).length;
  const isSplit = isOne && first.is_split;
  const kinds = [["sampling", "Sampling weights"], ["frequency", "Counts of identical rows"]];
  const close = () => {
    choose([]);
    [...document.querySelectorAll("button.name")].find((control) => control.dataset.id === `open ${first.name}`)?.focus();
  };
  return html(
    "aside",
    { class: "card stack chosen", "aria-label": "Chosen columns", keydown: (event) => event.key === "Escape" && close() },
    html("header", {}, html("h2", { tabindex: -1, dir: "auto" }, isOne ? first.name : countNoun(columns.length, "column")), button("Close", close, { class: "quiet" })),
    html("p", { class: isOne ? "note" : "note clipped", dir: "auto" }, isOne ? first.label : names.slice(0, 20).join(", ")),
    hidden > 0 && !isOne && html("p", { class: "note changed", "data-id": "hidden" }, `Changes reach them all, though the search or filter hides ${number(hidden)}.`),
    html("div", { class: "pair" }, !isSplit && [picker("Use", USES.slice(0, isOne ? undefined : 3), columns, "use"), picker("Scale", SCALES, columns, "scale")]),
    isOne && first.use === "weight" && book.weight_kind && select("Kind of weights", kinds, book.weight_kind, (kind) => edit([], { weight_kind: kind })),
    isSplit && button("Keep each combination as one answer", () => edit(names, { split: false })),
    isOne && first.was_split && !isSplit && button("Split into a column for each option", () => edit(names, { split: true })),
    held && !(isOne && ROLES.includes(first.use)) && [answerList(names, held), more(columns, names, held)],
    columns.some((column) => column.is_told) && button(`Forget my changes to ${isOne ? "this column" : "these columns"}`, () => edit(names, { reset: true }), { class: "quiet", id: "reset" }),
  );
}
