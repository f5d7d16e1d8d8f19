// A class or a set of tags, to confirm, change or newly type.

import { cardOf, guess, itemsOf } from "./cards.js";
import { button, digit, html } from "./dom.js";

const MANY = 12; // past this, the guess comes first, and keys are not by position
const fold = (text) => text.trim().toLowerCase();

/** A box that narrows the chips as one types. Enter takes the best match, or else a new label. */
function chooser(chips, labels, noun, take, item, isAlone) {
  const typed = () => fold(box.value);
  const best = () =>
    labels.find((label) => fold(label) === typed()) ??
    labels.find((label) => fold(label).startsWith(typed())) ??
    labels.find((label) => fold(label).includes(typed()));
  const input = () => {
    chips.forEach((chip) => (chip.hidden = !fold(chip.value).includes(typed())));
    choose.hidden = !typed() || best() === undefined;
    choose.firstChild.textContent = `“${best()}”`;
    add.hidden = !choose.hidden && fold(best()) === typed();
  };
  const box = html("input", {
    input,
    "data-key": isAlone && "t",
    "aria-keyshortcuts": isAlone && "T",
    "aria-label": `Find or add a ${noun}`,
    placeholder: `Type a ${noun}${isAlone ? " (T)" : ""}`,
    "data-id": `type ${isAlone || item}`,
    maxlength: 200,
    autocomplete: "off",
  });
  const enter = html("kbd", { "aria-hidden": "true" }, "Enter");
  const choose = html("button", { hidden: "", class: "guessed" }, html("span"), enter);
  const add = button(`Add new ${noun}`, () => (typed() ? take(box.value.trim()) : box.focus()));
  const submit = (event) => {
    event.preventDefault();
    if (typed()) take(best() ?? box.value.trim());
  };
  const list = html("div", { class: "chips", role: "group", "aria-label": noun }, chips);
  return html("div", { class: "chooser" }, list, html("form", { submit }, box, choose, add));
}

function cardsWithChoosers(question, choosers) {
  const beside = (item) => html("div", { class: "labelled" }, cardOf(question, item), choosers(item));
  return html("div", { class: "stack" }, itemsOf(question).map(beside));
}

export function pickClass(question, { present, tell }) {
  const isAlone = question.cards.length === 1;
  const guesses = new Map(question.proposal.map(([[item], label]) => [item, label]));
  const isMany = question.labels.length > MANY;

  function choices(item) {
    const take = (label) => tell([[[item], label]]);
    const isGuess = (label) => label === guesses.get(item);
    const order = question.labels.toSorted((a, b) => (isMany ? isGuess(b) - isGuess(a) : 0));
    const chips = order.map((label, place) =>
      button([label, isGuess(label) && guess()], () => take(label), {
        key: isAlone && !isMany ? digit(place) : undefined,
        id: `class ${label} ${isAlone || item}`,
        value: label,
        class: isGuess(label) ? "chip guessed" : "chip",
      }),
    );
    return chooser(chips, question.labels, "class", take, item, isAlone);
  }

  const [only] = guesses.values();
  present({
    heading: isAlone ? "Which class is this?" : "Are these classes right?",
    hint: guesses.size
      ? "Accept the guess, pick another class, or type a new one."
      : "There are no classes yet. Type the first.",
    body: cardsWithChoosers(question, choices),
    label: !guesses.size ? "Accept" : isAlone ? `Accept “${only}”` : "Accept all the guesses",
    answers: question.proposal,
  });
  if (!guesses.size) document.querySelector(".chooser input").focus();
}

export function pickTags(question, { present, tell }) {
  const isAlone = question.cards.length === 1;
  const tags = question.proposal.map(([[item, tag], has]) => ({ item, tag, has, guessed: has }));
  const changed = () => tags.filter(({ has, guessed }) => has !== guessed);
  const told = (some) => some.map(({ item, tag, has }) => [[item, tag], has]);

  function set(own, has) {
    own.has = has;
    draw();
  }

  function choices(item) {
    const own = tags.filter((tag) => tag.item === item);
    const chips = own.map((tag, place) =>
      button(tag.tag, () => set(tag, !tag.has), {
        key: isAlone ? digit(place) : undefined,
        id: `tag ${tag.tag} ${isAlone || item}`,
        value: tag.tag,
        class: tag.has === tag.guessed ? "chip" : "chip changed",
        "aria-pressed": String(tag.has),
      }),
    );
    const take = (tag) => {
      const known = own.find((other) => other.tag === tag);
      if (!known) tags.push({ item, tag, guessed: false });
      set(known ?? tags.at(-1), true);
    };
    return chooser(chips, own.map(({ tag }) => tag), "tag", take, item, isAlone);
  }

  function draw() {
    const changes = changed();
    const confirm = () => tell(told(tags));
    const whole = button("Save, and confirm the other tags too", confirm, { key: "w" });
    present({
      heading: isAlone ? "Are these its tags?" : "Are these their tags?",
      hint: "Accept the ticked tags as the whole set, or change some, and only those are recorded.",
      body: cardsWithChoosers(question, choices),
      choices: changes.length > 0 && whole,
      label: changes.length ? "Save just the changes" : "Accept these tags",
      answers: told(changes.length ? changes : tags),
    });
  }
  draw();
}
