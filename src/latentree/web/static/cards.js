// A card shows one item: its picture, its text and its cells.

import { digit, html, single } from "./dom.js";
import { address } from "./server.js";

function picture(card) {
  const lacking = html("p", { class: "lacking" }, "No picture");
  const error = (event) => event.target.replaceWith(lacking);
  const src = address(`pictures/${card.item}`);
  return html("img", { src, alt: `Picture: ${card.title}`, draggable: "false", error });
}

function cells(card, all) {
  const lines = card.cells.map(([name, value], row) => {
    const shared = all.length > 1 && all.every((other) => other.cells[row][1] === value);
    const own = html("dd", { dir: "auto" }, value || html("span", { "aria-label": "empty" }, "–"));
    return html("div", { class: shared && "shared" }, html("dt", { title: name }, name), own);
  });
  return lines.length > 0 && html("dl", {}, lines);
}

/** `pick` is what a click anywhere on the card does. `footer` holds its buttons. */
export function cardOf(question, item, { pick, footer, ...attributes } = {}) {
  const place = placeOf(question, item);
  const card = question.cards[place];
  const click = pick && single((event) => event.target.closest("button") || pick());
  const kinds = ["card", pick && "pickable", attributes.class].filter(Boolean).join(" ");
  const number = question.cards.length > 1 && html("span", { class: "number" }, place + 1);
  return html(
    "article",
    { "aria-label": `Card ${place + 1}: ${card.title}`, click, ...attributes, class: kinds },
    html("header", {}, number, html("span", { class: "title", dir: "auto" }, card.title)),
    card.picture && picture(card),
    card.texts.map((text) => html("p", { class: "text", dir: "auto" }, text)),
    cells(card, question.cards),
    footer && html("footer", {}, footer),
  );
}

export const placeOf = (question, item) => question.cards.findIndex((card) => card.item === item);

export const keyOf = (question, item) => digit(placeOf(question, item));

export const itemsOf = (question) => question.cards.map((card) => card.item);

export const guess = () => html("em", { class: "guess" }, "my guess");
