// What a file leaves open, asked one question at a time, with its cells in view.

import { button, html } from "../../dom.js";
import { bench } from "../bench.js";
import { number } from "../controls.js";
import { answersTo, codebook, edit, own, set } from "./codebook.js";
import { arrows, tallied } from "./panel.js";
import { chooseSheet, encodingChoice, encodingField, fileCells, firstRows, footerChoice, headerChoice, margins, sheetChoice } from "./reading.js";

const SHOWN = 14; // answers, or names of columns

const withCells = (choice) => () => {
  const cells = fileCells();
  return cells && choice(cells);
};
const withMargins = (choice) => withCells((cells) => [choice(cells), html("div", { class: "row" }, sheetChoice(cells), margins())]);

const ENCODING = {
  title: () => "Which of these reads correctly?",
  hint: "The file does not say how its letters are stored. Choose the one in which they look right.",
  draw: () => [encodingChoice(), html("div", {}, encodingField())],
};
const HEADER = { title: () => "Where do the answers start?", draw: withMargins(headerChoice) };

/** Each choice is a label, and the change that it makes to the question's columns. */
const among = (choices) => (question, book) => {
  const held = answersTo(book, question.columns);
  const all = held ? [...held.given, ...held.absent] : [];
  const isAsked = ({ answer }) => question.answers.includes(answer);
  const shown = all.filter((one, place) => place < SHOWN || isAsked(one));
  const cell = (one) => html("li", { class: isAsked(one) && "asked", dir: "auto" }, one.answer, html("span", { class: "note" }, ` × ${number(one.count)}`));
  return [
    shown.length > 0 && html("ul", { class: "values", "aria-label": "Some of its cells" }, shown.map(cell)),
    html("div", { class: "row" }, choices(question).map(([label, changes]) => button(label, () => book.isFresh && edit(question.columns, changes), { id: label }))),
  ];
};

const CODE = {
  title: ({ answers }) => `Does ${answers.join(" or ")} stand for no answer?`,
  draw: among(({ answers }) => [["Yes, it is missing", { missing: answers }], ["No, it is an answer", { not_missing: answers }]]),
};

function ordering({ columns }, book) {
  const held = answersTo(book, columns);
  if (!held) return null;
  const counts = new Map(held.given.map(({ answer, count }) => [answer, count]));
  const { arranged = [] } = own();
  const order = arranged.length === counts.size && arranged.every((answer) => counts.has(answer)) ? arranged : [...counts.keys()];
  const most = Math.max(...counts.values());
  const item = (answer, place) =>
    html("li", { "data-id": answer }, html("span", { dir: "auto" }, answer), tallied(counts.get(answer), most), arrows(order, place, (moved) => set({ arranged: moved })));
  return [
    html("ul", { class: "answers" }, order.map(item)),
    html("div", { class: "row" }, button("Use this order", () => edit(columns, { order })), button("They have no order", () => edit(columns, { scale: "nominal" }))),
  ];
}

const KINDS = {
  encoding: ENCODING,
  stored_encoding: ENCODING,
  sheet: { title: () => "Which sheet holds the table?", draw: withCells((cells) => html("div", {}, sheetChoice(cells))) },
  no_header: HEADER,
  header_rows: HEADER,
  footer_rows: { title: () => "Where do the answers end?", draw: withMargins(footerChoice) },
  unclear_na: CODE,
  unclear_code: CODE,
  unclear_list: {
    title: () => "Are these numbers, or lists of ticked options?",
    draw: among(() => [["Lists of options", { decimal: "." }], ["Numbers with a decimal comma", { decimal: "," }]]),
  },
  ambiguous_decimals: {
    title: () => "Which mark comes before the decimals?",
    draw: among(() => [["A point: 1,234 is over a thousand", { decimal: "." }], ["A comma: 1.234 is over a thousand", { decimal: "," }]]),
  },
  unclear_order: { title: () => "In what order do these answers run, from low to high?", draw: ordering },
  unclear_weights: {
    title: ({ columns }) => `Does ${columns[0]} hold weights?`,
    draw: among(() => [["Yes, weight the rows by it", { use: "weight" }], ["No, it is an answer", { use: "answer" }], ["Leave it out", { use: "ignore" }]]),
  },
  weight_kind_unclear: {
    title: ({ columns }) => `What kind of weights does ${columns[0]} hold?`,
    draw: among(() => [
      ["Each counts identical respondents", { weight_kind: "frequency" }],
      ["They scale a sample to a population", { weight_kind: "sampling" }],
    ]),
  },
};

let drawn = ""; // the question on the page

/** A question that a change has raised may be out of sight. */
async function announce(id, isRaised) {
  if (id === drawn) return;
  drawn = id;
  await Promise.resolve(); // until it is drawn
  if (!isRaised) return;
  document.querySelector(".asking:not([role]) h2")?.focus({ preventScroll: true });
  document.querySelector(".asking:not([role])")?.scrollIntoView({ block: "nearest" });
}

/** A doubt about a column that is left out matters only if it is to be a predictor. */
const isOfChosen = ({ columns }) => own().chosen.size === 1 && columns.some((name) => own().chosen.has(name));

/** The first that is open, or null. */
export function questions() {
  const book = codebook();
  const [first, ...others] = book ? [...book.questions, ...book.asides.filter(isOfChosen)] : [];
  const id = first ? `${first.code} ${first.columns[0]}` : "";
  announce(id, first && bench.state.earlier.length > 0);
  if (!first) return null;
  const { title, hint = first.message, draw } = KINDS[first.code];
  const columns = first.columns.slice(0, own().inTurn === first.code ? 1 : undefined);
  const question = { ...first, columns };
  const named = columns.slice(0, SHOWN).join(", ") + (columns.length > SHOWN ? ` and ${number(columns.length - SHOWN)} more` : "");
  const inTurn = button("Ask of each in turn", () => set({ inTurn: first.code }), { class: "quiet" });
  return html(
    "section",
    { class: "card stack asking", "data-id": id, "aria-label": "A question about the file" },
    html("header", {}, html("h2", { tabindex: -1, dir: "auto" }, title(question)), others.length > 0 && html("span", { class: "tag" }, `${others.length} more to come`)),
    html("p", { dir: "auto" }, hint),
    columns.length > 1 && html("p", { class: "note" }, `Your answer holds for ${named}.`, inTurn),
    draw(question, book),
  );
}

/** One that need not be answered, as the first sheet with a table has been read. */
export function whichSheet() {
  const cells = fileCells();
  const choice = (name) => button(name, () => chooseSheet(name), { id: name, "aria-pressed": String(name === cells.sheet), dir: "auto" });
  return html(
    "section",
    { class: "card stack asking", "data-id": "sheet", "aria-label": "A question about the workbook" },
    html("h2", {}, "Is this the right sheet?"),
    cells && [html("div", { class: "row sheets" }, cells.sheets.map(choice)), firstRows(cells)],
  );
}
