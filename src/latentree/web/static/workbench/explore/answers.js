// Set answers, and see how likely all the others then are.

import { button, countNoun, html } from "../../dom.js";
import { go, place, view } from "../bench.js";
import { field, number, select, signed } from "../controls.js";
import { bar, caution, note, notices, passing, share, stateTitle, text } from "./pieces.js";

const PAGE = 12; // questions
const MAX_LISTED = 12; // of more answers, the likeliest are listed, and all are in a menu
const MOVERS = 3;

const local = passing({ sought: "", most: PAGE });

/** Pairs of a name and its answer, as the address has them. */
function stored() {
  try {
    return new Map(JSON.parse(place().given ?? "[]"));
  } catch {
    return new Map();
  }
}

const store = (given) => go({ given: given.size ? JSON.stringify([...given]) : null });

/** An answer that this model does not know, since it is another or was renamed, counts for nothing. */
function situation(found) {
  const { version } = found;
  const questions = view("questions", { version }, { quiet: true });
  if (!questions || questions.refusal) return null;
  const named = new Map(questions.map((own) => [own.name, own]));
  const isKnown = ([name, value]) => (typeof value === "number" ? named.get(name)?.numeric : named.get(name)?.values.includes(value));
  const given = new Map([...stored()].filter(isKnown));
  const reply = given.size ? view("beliefs", { version, given: [...given] }, { keep: true, quiet: true }) : {};
  const beliefs = reply?.version === version ? reply.beliefs : [];
  const each = questions.map((own, node) => ({ ...own, given: given.get(own.name), ...(given.has(own.name) ? {} : beliefs[node]) }));
  return { questions: each, given, notices: reply?.notices, refusal: reply?.refusal };
}

export function treeBeliefs(found) {
  const now = stored().size > 0 && situation(found);
  if (!now?.given?.size) return null;
  const told = now.questions.filter((own) => own.given !== undefined || own.probabilities);
  const belief = ({ given, labels, probabilities, prior, mean, priorMean }) =>
    given === undefined ? { labels, probabilities, prior, ...(mean != null && { mean, priorMean }) } : { given: String(given) };
  return Object.setPrototypeOf(Object.fromEntries(told.map((own) => [own.name, belief(own)])), null);
}

/** For the other tabs, since the tree goes on showing the answers. */
export function answersNote(found) {
  const count = stored().size && situation(found)?.given.size;
  const clear = button("Clear", () => store(new Map()), { class: "quiet", id: "clear" });
  return count > 0 && html("p", { class: "answers-note" }, `The tree shows what follows from ${countNoun(count, "answer")} that you set.`, clear);
}

const points = (own, at) => Math.round(100 * own.probabilities[at]) - Math.round(100 * own.prior[at]);

const figure = (value) => number(value, Math.max(0, Math.min(6, 2 - Math.floor(Math.log10(Math.abs(value) || 1)))));

const answerText = (found, own, at) => (own.kind === "latent" ? stateTitle(found, own.labels[at]) : own.labels[at]);

function card(found, own, tell) {
  const shares = own.given === undefined && (own.probabilities ?? own.prior);
  const isLong = own.labels.length > MAX_LISTED;
  const likeliest = shares ? [...shares.keys()].sort((a, b) => shares[b] - shares[a]).slice(0, MAX_LISTED / 2) : [];
  const answer = (value, at) => {
    const isChosen = value === own.given;
    if (isLong && !isChosen && !likeliest.includes(at)) return null;
    const change = own.probabilities ? points(own, at) : 0;
    return html(
      "button",
      { type: "button", class: "answer", "data-id": at, "aria-pressed": String(isChosen), click: () => tell(own.name, isChosen ? undefined : value) },
      html("span", {}, text(answerText(found, own, at)), own.notes?.[at] && html("small", {}, " · ", text(own.notes[at]))),
      shares && [html("small", { class: change > 0 ? "up" : "down" }, change ? signed(change, 0) : ""), html("span", {}, share(shares[at])), bar(shares[at])],
    );
  };
  const mean = shares && own.priorMean != null && `mean ${figure(own.mean ?? own.priorMean)}`;
  const about = [own.kind !== "column" && own.kind, own.about, mean].filter(Boolean).join(" · ");
  const typed = (value) => tell(own.name, value === "" ? undefined : Number(value));
  const box = { type: "number", step: own.whole ? 1 : "any", min: own.whole && 0, placeholder: "Number", class: "unlabelled", id: "number" };
  const options = [[undefined, "Choose an answer"], ...own.values.map((value, at) => [value, own.labels[at]])];
  return html(
    "fieldset",
    { "data-id": own.name, class: own.given === undefined ? null : "given" },
    html("legend", { title: own.question || null }, html("b", {}, text(own.label)), " ", html("small", {}, text(about))),
    own.numeric && field(own.label, typeof own.given === "number" ? own.given : "", typed, box),
    isLong && select(own.label, options, own.given, (value) => tell(own.name, value), { class: "unlabelled whole", id: "menu" }),
    own.values.map(answer),
  );
}

/** It keeps one height, so that the answers below stay under the pointer. */
function summary(found, { questions, given, refusal }, tell) {
  const chip = ({ name, label, given: value }) =>
    html("button", { type: "button", "data-id": name, "aria-label": `Take back ${label}: ${value}`, click: () => tell(name) }, text(`${label}: ${value}`), " ×");
  const rise = (own) => {
    const gains = own.prior.map((before, at) => own.probabilities[at] - before);
    return { own, gain: Math.max(...gains), at: gains.indexOf(Math.max(...gains)) };
  };
  const risen = questions.filter((own) => own.probabilities).map(rise).filter(({ own, at }) => points(own, at) > 0);
  const line = ({ own, at }) =>
    html("li", {}, text(`${own.label}: ${answerText(found, own, at)}`), html("span", {}, `${share(own.prior[at])} → `, html("b", {}, share(own.probabilities[at]))));
  const movers = risen.sort((a, b) => b.gain - a.gain).slice(0, MOVERS).map(line);
  const empty = "Choose what you know of someone. The other columns and the latents then show how likely each answer is for such people, here and in the tree. Choose an answer again to take it back.";
  return html(
    "div",
    { class: "told", "data-id": "told" },
    given.size > 0 && html("div", { class: "chips" }, button("Clear all", () => store(new Map()), { id: "clear" }), questions.filter((own) => given.has(own.name)).map(chip)),
    html("div", { role: "status", "data-id": "status" }, !given.size ? html("p", {}, empty) : refusal ? caution(refusal) : movers.length ? html("ul", { "aria-label": "What rises most" }, movers) : html("p", {}, "Nothing else moves.")),
  );
}

export function answersTab(found, selected) {
  const now = situation(found);
  if (!now) return null;
  const [{ sought, most }, set] = local(found.version);
  const tell = (name, value) => {
    const given = new Map(now.given);
    if (value === undefined) given.delete(name);
    else given.set(name, value);
    store(given);
  };
  const first = selected?.latent ?? selected?.column;
  const rank = (own) => (own.name === first ? 0 : { predictor: 2, column: 3, latent: found.latents.length > 1 ? 4 : 1 }[own.kind]);
  const has = (own) => [own.name, own.label, own.question].join(" ").toLowerCase().includes(sought.trim().toLowerCase());
  const matching = now.questions.filter((own) => own.labels.length !== 1 && has(own)).sort((a, b) => rank(a) - rank(b));
  const input = (event) => set({ sought: event.target.value, most: PAGE });
  return [
    summary(found, now, tell),
    notices(now.notices),
    now.questions.length > PAGE && field("Find a column or latent", sought, () => {}, { type: "search", placeholder: "Find a column or latent", class: "unlabelled whole", input }),
    html("div", { class: "cards", "data-id": "cards" }, matching.slice(0, most).map((own) => card(found, own, tell))),
    !matching.length && note("No column or latent has that in its name."),
    matching.length > most && html("p", {}, button(`Show more (${number(matching.length - most)} left)`, () => set({ most: most + 2 * PAGE }), { id: "more" })),
  ];
}
