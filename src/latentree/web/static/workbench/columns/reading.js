// How the file is read, with its cells in view.

import { button, countNoun, html } from "../../dom.js";
import { bench, go, view } from "../bench.js";
import { checkbox, field, select } from "../controls.js";
import { reread } from "./codebook.js";

const MAX_MARGIN = 10000; // rows
const TO_PICK = 4; // rows of a header that a click can choose

const reading = () => bench.state.setup.reading;

export const fileCells = () => view("file-cells", { setup: { reading: reading() } }, { keep: true });

/** `lead` gives the first cell of a row, and `isMargin` whether it is no respondent's. */
function grid(label, rows, lead, isMargin = () => false) {
  const width = Math.max(...rows.map((row) => row.length));
  const cells = (row) => Array.from({ length: width }, (_, place) => html("td", { dir: "auto" }, row[place]));
  const line = (row, place) => html("tr", { class: isMargin(place) && "margin" }, html("th", { scope: "row" }, lead(place)), cells(row));
  return rows.length > 0 && html("div", { class: "scrolling cells", tabindex: 0, role: "group", "aria-label": label, "data-id": label }, html("table", {}, html("tbody", {}, rows.map(line))));
}

export const firstRows = (cells) => grid("The first rows", cells.top.slice(0, 4), (place) => place + 1);

export function headerChoice(cells) {
  const lead = (rows) => rows <= TO_PICK && button(rows ? `${countNoun(rows, "row")} of header` : "No header", () => reread({ header_rows: rows }), { id: `header ${rows}` });
  return [html("p", { class: "note" }, "Press the button beside the first respondent."), grid("The first rows", cells.top, lead)];
}

export function footerChoice({ bottom }) {
  const lead = (place) => {
    const rows = bottom.length - 1 - place;
    return button(rows ? `Skip the ${countNoun(rows, "row")} below` : "Keep every row", () => reread({ footer_rows: rows }), { id: `footer ${rows}` });
  };
  return [html("p", { class: "note" }, "Press the button beside the last respondent."), grid("The last rows", bottom, lead)];
}

export const chooseSheet = (sheet) => reread({ sheet, header_rows: null, footer_rows: null });

export function sheetChoice({ sheets, sheet }) {
  const options = sheets.map((name) => [name, name]);
  return sheets.length > 1 && select("Sheet", options, sheet, chooseSheet);
}

export function encodingChoice() {
  const found = view("encodings", { setup: {} }) ?? [];
  const tile = ({ encoding, name, samples }) =>
    html(
      "button",
      { type: "button", "data-id": encoding, "aria-pressed": String(encoding === reading().encoding), click: () => reread({ encoding }) },
      html("span", { class: "note" }, name),
      samples.map((text) => html("span", { class: "clipped", dir: "auto" }, text)),
    );
  return found.some(({ samples }) => samples.length) && html("div", { class: "encodings" }, found.map(tile));
}

export const encodingField = () =>
  field("Or name the encoding, such as koi8-r", reading().encoding, (name) => reread({ encoding: name.trim() || null }), { placeholder: "Automatic" });

function margin(label, name) {
  const change = (text) => reread({ [name]: text === "" ? null : Math.min(MAX_MARGIN, Math.max(0, Math.round(text))) });
  return field(label, reading()[name], change, { type: "number", min: 0, max: MAX_MARGIN, placeholder: "Auto" });
}

export const margins = () => [margin("Header rows", "header_rows"), margin("Footer rows", "footer_rows")];

export function readingCard(book) {
  const cells = fileCells();
  const { header_rows: header, footer_rows: footer, decimal, keep_na: keepsNa } = reading();
  const marks = [[null, "Automatic"], [".", "Point: 1,234.5"], [",", "Comma: 1.234,5"]];
  const isFooter = (place) => place >= cells.bottom.length - footer;
  const encodings = cells?.has_encoding && encodingChoice();
  return html(
    "section",
    { class: "card stack reading", "data-id": "reading" },
    html("header", {}, html("h2", { tabindex: -1 }, "How the file is read"), book.columns.length > 0 && button("Back to the columns", () => go({ reading: null }))),
    cells && [
      html(
        "div",
        { class: "row" },
        sheetChoice(cells),
        cells.has_margins && margins(),
        select("Decimal mark", marks, decimal, (mark) => reread({ decimal: mark })),
        checkbox("Keep NA, and codes such as 99, as answers", keepsNa, (isOn) => reread({ keep_na: isOn })),
      ),
      cells.top.length > 0 && html("h3", {}, "The first rows"),
      grid("The first rows", cells.top, (place) => place + 1, (place) => place < (header ?? 1)),
      cells.bottom.length > 0 && html("h3", { "data-id": "last" }, "The last rows"),
      grid("The last rows", cells.bottom, (place) => (isFooter(place) ? "Skipped" : "…"), isFooter),
      encodings && [html("h3", { "data-id": "encoding" }, "If letters look wrong, choose the text that reads correctly"), encodings, html("div", { "data-id": "named" }, encodingField())],
    ],
  );
}
