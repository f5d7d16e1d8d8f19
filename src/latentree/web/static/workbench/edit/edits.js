// Ask for an edit, and say what came of it.

import { html, speak } from "../../dom.js";
import { act, draft, go, job, refresh, running, view } from "../bench.js";

const outcomes = new Map(); // by the file of the version that each made
let isRefitting = false;

export const isBusy = () => isRefitting || running("search-on").some(({ request }) => request.draft === draft().number);

/** The last one stays on screen until the next has come. */
export const drawing = () => view("tree", { version: draft().version }, { keep: true });

async function change(send, name, step) {
  if (isBusy()) return;
  isRefitting = true;
  const { number, version } = draft();
  const outcome = await send(name, { draft: number, version, ...step });
  isRefitting = false;
  if (outcome) {
    outcomes.set(outcome.file, outcome);
    if (draft().number === number || draft().number === outcome.draft) go({ draft: outcome.draft });
    speak([outcome.done, outcome.cost, ...outcome.notes].join(" "));
  }
  refresh();
  return outcome;
}

/** On a large table it can take a while, so there it is a job, which can be stopped. */
export const edit = (step) => change(drawing().is_large ? job : act, drawing().is_large ? "long-edit" : "edit", { step });

export const searchOn = () => change(job, "search-on", {});

export function outcomeNote() {
  if (isBusy()) return html("div", { class: "tree-outcome", "data-id": "busy" }, running("search-on").length ? "Searching…" : "Refitting…");
  const own = outcomes.get(draft().file);
  if (!own) return null;
  const close = () => {
    outcomes.delete(own.file);
    refresh();
  };
  return html(
    "div",
    { class: `tree-outcome ${own.verdict}`, "data-id": "outcome" },
    html("div", {}, html("p", {}, `${own.done} `, html("strong", {}, own.cost)), own.notes.map((note) => html("p", { class: "note" }, note))),
    html("button", { type: "button", class: "quiet", "aria-label": "Close this note", click: close }, "×"),
  );
}
