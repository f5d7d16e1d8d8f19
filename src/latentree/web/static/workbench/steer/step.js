// Start an interview or go on with one, and take its result.

import { button, countNoun, html, speak } from "../../dom.js";
import { address } from "../../server.js";
import { act, bench, draft, go, place, refresh, route, view } from "../bench.js";
import { checkbox, field, percent, radioCard, select } from "../controls.js";
import { FORMATS, maker, notices, shelf, starter } from "../handover/shelf.js";

const TASKS = {
  themes: { title: "Themes", about: "Sort the model's columns into themes. The tree is reshaped to match.", ofModel: true },
  segmentation: { title: "Segmentation", about: "Say which rows belong together. The model finds the segments that you mean.", ofModel: true, count: "segments" },
  clustering: { title: "Clustering", about: "Put rows or free-text answers into groups of your own.", count: "clusters" },
  classification: { title: "Classification", about: "Give each row one label, by labelling only a few.", labels: "Labels to start from, if you have any" },
  tagging: { title: "Tagging", about: "Give each row any number of tags, as in coding open answers.", labels: "Tags to start from" },
  hierarchy: { title: "Hierarchy", about: "Pick the odd one out of three, to build a tree of the rows." },
  embedding: { title: "Embedding", about: "Say which rows are more alike, to draw a map of them." },
};

let options = { text: null, alone: true, labels: "", groups: "" };
let ending = null; // of a result's table
let doomed = null; // the interview whose removal waits to be confirmed

function set(changes) {
  options = { ...options, ...changes };
  refresh();
}

const task = () => (Object.hasOwn(TASKS, place().task) ? place().task : draft() ? "themes" : "clustering");

const enter = (number) => location.assign(address(`${route("interviews", number)}/`));

const textOf = (offer) => (offer.texts.includes(options.text) ? options.text : null);

function request(offer) {
  const { ofModel, count, labels } = TASKS[task()];
  const from = ofModel
    ? { draft: draft().number, version: draft().version }
    : { setup: bench.state.setup, text: textOf(offer), text_alone: options.alone };
  return {
    task: task(),
    ...from,
    labels: labels ? options.labels.split(/[,;]/) : [],
    groups: count && options.groups !== "" ? Math.max(0, Math.min(10_000, Math.round(Number(options.groups)))) : null,
  };
}

function settings(offer) {
  const { ofModel, count, labels } = TASKS[task()];
  const first = (why, step, title) => [html("p", {}, why), button(`Go to ${title}`, () => go({ step }), { class: "primary" })];
  if (offer.refusal) return first(offer.refusal, "columns", "Columns");
  if (ofModel && !draft()) return first("This starts from a model, and there is none yet.", "fit", "Fit");
  if (ofModel && offer.obstacle) return first(offer.obstacle, "fit", "Fit");
  const texts = [[null, "All columns, and any free text"], ...offer.texts.map((name) => [name, `The text in ${name}`])];
  const open = (number) => place().step === "steer" && enter(number);
  return [
    ofModel && html("p", {}, "It starts from ", html("b", { dir: "auto" }, draft().name), ", which stays as it is."),
    !ofModel && offer.texts.length > 0 && select("Go by", texts, textOf(offer), (text) => set({ text })),
    !ofModel && textOf(offer) && checkbox("and the other columns", !options.alone, (too) => set({ alone: !too })),
    labels && field(labels, options.labels, (own) => set({ labels: own }), { id: "labels", placeholder: "Such as: price, service, quality" }),
    count && field(`Number of ${count}, if you know it`, options.groups, (groups) => set({ groups }), { id: "groups", type: "number", min: 1, placeholder: "Any" }),
    starter("Start the interview", "start", "start-interview", () => request(offer), open, { class: "primary" }),
  ];
}

function form(offer) {
  const choice = ([key, { title, about }]) => radioCard("task", key, title, about, task() === key, () => go({ task: key }));
  const kinds = (legend, ofModel) =>
    html("fieldset", {}, html("legend", { class: "note" }, legend), Object.entries(TASKS).filter(([, own]) => Boolean(own.ofModel) === ofModel).map(choice));
  return html(
    "section",
    { class: "card stack", "aria-label": "A new interview" },
    html("h2", {}, "A new interview"),
    kinds("To steer a model", true),
    kinds("To sort the table's rows", false),
    html("div", { class: "row" }, offer && settings(offer)),
    html("p", { class: "note" }, "Pictures need their folder, which a project lacks. For those, use the command ", html("code", {}, "latentree steer"), "."),
  );
}

function taking(own, offer) {
  const { number } = own;
  if (!TASKS[own.task]?.ofModel) {
    return maker("Take the result", `take ${number}`, "take-table", () => ({ number, ending: ending ?? offer?.ending }));
  }
  const show = (taken) => {
    speak("The result is now a model of the project.");
    if (place().step === "steer") go({ draft: taken, step: "explore" });
  };
  return starter("Take the result", `take ${number}`, "take-model", () => ({ number }), show);
}

function removal({ number, name }) {
  const doom = (own) => () => {
    doomed = own;
    refresh();
  };
  const id = `remove ${number}`;
  if (doomed !== number) return button("Remove", doom(number), { class: "quiet", id, "aria-label": `Remove ${name}` });
  return [button("Keep it", doom(null), { class: "quiet", id }), button("Remove, with its answers", () => act("remove-interview", { number }), { class: "quiet" })];
}

function interview(own, offer) {
  const progress = own.questions ? `${countNoun(own.questions, "question")} answered · ${percent(own.settled)} settled` : "No answers yet";
  const gives = TASKS[own.task]?.ofModel ? "Its result is a new model." : "Its result is a table to download.";
  return html(
    "section",
    { class: "card stack interview", "data-id": own.number, "aria-label": own.name },
    html("div", { class: "heading" }, html("h3", { dir: "auto" }, own.name), removal(own)),
    html("p", { class: "note" }, own.questions > 0 && html("progress", { value: own.settled, "aria-label": "How settled" }), `${progress}. ${gives}`),
    notices(own.notices, `notices of interview ${own.number}`),
    html("div", { class: "row" }, button("Go on answering", () => enter(own.number), { id: `enter ${own.number}` }), taking(own, offer)),
    shelf(bench.state.handouts.filter((file) => file.interview === own.number)),
  );
}

export function draw() {
  const offer = view("steer-choices", { setup: bench.state.setup, version: draft()?.version }, { keep: true, quiet: true });
  const begun = bench.state.interviews.filter((own) => !own.removed).toReversed();
  const setEnding = (own) => {
    ending = own;
    refresh();
  };
  const hasTables = offer && begun.some((own) => !TASKS[own.task]?.ofModel);
  return [
    html("h1", { tabindex: -1 }, "Steer"),
    html("p", { class: "hint" }, "Teach it what you know, by answering a few short questions. Every answer is saved, so stop whenever you like."),
    html(
      "div",
      { class: "steering" },
      form(offer),
      html(
        "div",
        { class: "stack" },
        html("div", { class: "heading" }, html("h2", {}, "Your interviews"), hasTables && select("Tables as", FORMATS, ending ?? offer.ending, setEnding, { class: "inline" })),
        begun.length ? begun.map((own) => interview(own, offer)) : html("p", { class: "card empty" }, "None yet. Choose what you want to do, and start one."),
      ),
    ),
  ];
}
