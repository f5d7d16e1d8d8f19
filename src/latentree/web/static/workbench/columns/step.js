// Check the columns: the file's open questions, its codebook, and the way on to a model.

import { button, countNoun, html } from "../../dom.js";
import { address } from "../../server.js";
import { asked, bench, complain, go, place, route, view } from "../bench.js";
import { fold, number } from "../controls.js";
import { startFit } from "../fit/step.js";
import { codebook, send, settled, show } from "./codebook.js";
import { panel } from "./panel.js";
import { questions, whichSheet } from "./questions.js";
import { fileCells, readingCard } from "./reading.js";
import { columnTable, finders } from "./table.js";

const MAX_CODEBOOK = 5e6; // bytes
const FEW = 3; // notices, past which the others are folded
const UNAPPLIED = ["weights_unused", "unclear_weights", "design_unused"]; // these come first: every figure depends on them
const OF_READING = ["header_row", "totals", "export", "missing_marks", "ambiguous_decimals"];

const showReading = () => go({ reading: 1 });

const isStopped = (book) => Boolean(book && (book.fault || book.questions.length));

async function findTree() {
  await settled();
  if (isStopped(view("columns", { setup: bench.state.setup }))) return complain("First settle what is asked below.");
  startFit({ kind: "tree" });
}

function head(book) {
  const used = book?.columns.filter(({ use }) => use === "answer").length;
  const extent = book?.columns.length > 0 && `${countNoun(book.rows, "row")}. The model will use ${number(used)} of ${countNoun(book.columns.length, "column")}.`;
  const onward = bench.state.drafts.length ? "A change counts from the next fit." : "Change what is wrong, or go straight on.";
  const hint = book ? [extent, isStopped(book) ? "There is something to settle first." : onward] : ["Reading the file…"];
  return html(
    "header",
    { class: "head" },
    html("div", {}, html("h1", { tabindex: -1 }, "Check the columns"), html("p", { class: "hint" }, hint.filter(Boolean).join(" "))),
    button("Latent classes, and other ways to fit", () => go({ step: "fit" }), { class: "quiet" }),
    button("Find the tree", findTree, { class: "primary", id: "find", "aria-disabled": String(isStopped(book)) }),
  );
}

function fault({ fault: own, columns }) {
  if (!own) return null;
  const { codebook: isTold } = bench.state.setup;
  return html(
    "section",
    { class: "card stack asking", role: "alert", "data-id": "fault" },
    html("h2", {}, columns.length ? "A model cannot be fitted yet" : "This file cannot be read as it is"),
    html("p", { dir: "auto" }, own.message),
    html(
      "div",
      { class: "row" },
      own.columns.length > 0 && columns.length > 0 && button("Show the column", () => show(own.columns)),
      columns.length > 0 && !isTold && button("Change how the file is read", showReading),
      !columns.length && button("Open another file", () => go({ project: null })),
    ),
  );
}

function notices(all) {
  const line = ({ message, code, columns }) => {
    const way = OF_READING.includes(code) ? ["Change", showReading] : columns.length > 0 && ["Show", () => show(columns)];
    return html("li", { dir: "auto" }, message, way && button(...way, { class: "quiet" }));
  };
  const [first, rest] = all.length > FEW + 1 ? [all.slice(0, FEW), all.slice(FEW)] : [all, []];
  const others = rest.length > 0 && fold(`${rest.length} more`, html("ul", {}, rest.map(line)), { id: "notices" });
  return first.length > 0 && html("section", { class: "notices", "aria-label": "What was decided", "data-id": "notices" }, html("ul", {}, first.map(line)), others);
}

function history() {
  const way = (label, name, { length }) => button(label, () => length && send(`${name}-columns`, undefined, `${label}ne.`), { id: name, "aria-disabled": String(!length) });
  return html("div", { class: "history" }, way("Undo", "undo", bench.state.earlier), way("Redo", "redo", bench.state.later));
}

function loadCodebook({ target: chooser }) {
  const [file] = chooser.files;
  if (!file) return;
  if (file.size > MAX_CODEBOOK) return complain(`${file.name} is too large for a codebook. Download this one to start from.`);
  const reader = new FileReader();
  reader.onload = () => send("load-codebook", () => ({ name: file.name, content: reader.result.split("base64,")[1] ?? "" }), "The codebook is loaded.");
  reader.onerror = () => complain(`${file.name} cannot be read.`);
  reader.onloadend = () => (chooser.value = "");
  reader.readAsDataURL(file);
}

function guide() {
  const link = (label, ending) => html("a", { download: "", href: address(route("view", "codebook"), asked({ setup: bench.state.setup, ending })) }, label);
  const term = (name, meaning) => [html("dt", {}, name), html("dd", {}, meaning)];
  return html(
    "aside",
    { class: "card stack guide", "data-id": "guide", "aria-label": "About the columns" },
    html("section", {}, html("h3", {}, "To change a column"), html("p", {}, "Click its name to order or merge its answers, or to give its missing codes. Tick several to change them together.")),
    fold(
      "What the scales mean",
      html(
        "dl",
        {},
        term("Automatic", "The fit takes the scale that suits the answers best."),
        term("Nominal", "Categories with no order."),
        term("Ordinal", "Steps in the order shown."),
        term("Measurement", "A number, normal within each group."),
        term("Count", "How many times: 0, 1, 2 and so on."),
      ),
    ),
    html("section", { "data-id": "file" }, html("h3", {}, "The file"), html("p", { dir: "auto" }, bench.state.file), button("Change how it is read", showReading)),
    html(
      "section",
      { "data-id": "sheet" },
      html("h3", {}, "The codebook"),
      html("p", {}, "This table as a spreadsheet, to keep or to edit there."),
      html("div", { class: "row" }, link("Download for Excel", ".xlsx"), link("CSV", ".csv"), button("Load an edited codebook…", (event) => event.currentTarget.nextSibling.click()), html("input", { type: "file", hidden: "", change: loadCodebook })),
    ),
  );
}

function body(book) {
  const tools = (...own) => html("div", { class: "tools" }, own, history());
  if (!book.columns.length) return [bench.state.earlier.length > 0 && tools(), book.fault && (fileCells()?.top.length > 0 || fileCells()?.sheets.length > 1) && readingCard(book)];
  if (place().reading) return [tools(), readingCard(book)];
  return html("div", { class: "checking", "data-id": "checking" }, html("div", {}, tools(finders()), columnTable(book)), panel(book) ?? guide());
}

export function draw() {
  const book = codebook();
  if (!book) return [head(), html("span", { class: "spinner" })];
  const others = book.notices.filter(({ code }) => code !== "sheet").sort((a, b) => UNAPPLIED.includes(b.code) - UNAPPLIED.includes(a.code));
  const sheet = others.length < book.notices.length && !place().reading && whichSheet();
  return [head(book), html("div", { class: "stack" }, fault(book), questions(), sheet, notices(others), body(book))];
}
