// Ask for an edit, and say what came of it.

import { html, speak } from "../../dom.js";
import { act, draft, go, job, refresh, running, view } from "../bench.js";
import { number } from "../controls.js";

const outcomes = new Map(); // by the file of the version that each made
const changing = new Set(); // the files of those that a change is on its way from

export const isBusy = () => changing.has(draft().file) || running("search-on", "long-edit").some(({ request }) => request.version === draft().version);

/** The last one stays on screen until the next has come. */
export const drawing = () => view("tree", { version: draft().version }, { keep: true });

async function change(send, name, step) {
  if (isBusy()) return;
  const seen = draft();
  go({ draft: seen.number }); // or the new row would be shown as soon as it was the newest
  changing.add(seen.file);
  const outcome = await send(name, { draft: seen.number, version: seen.version, ...step });
  changing.delete(seen.file);
  if (outcome) {
    outcomes.set(outcome.file, outcome);
    if (draft()?.number === seen.number) go({ draft: outcome.draft });
    speak([outcome.done, outcome.cost, ...outcome.notes].join(" "));
  }
  refresh();
  return outcome;
}

/** On a large table it can take a while, so there it is a job, which can be stopped. */
export const edit = (step) => (drawing().is_large ? change(job, "long-edit", { step }) : change(act, "edit", { step }));

export const searchOn = () => change(job, "search-on", {});

export function busyNote() {
  const [search] = running("search-on");
  const said = search ? `Searching…${search.bic ? ` best BIC ${number(search.bic, 1)}` : ""}` : "Refitting…";
  return isBusy() && html("p", { class: "tree-busy", "data-id": "busy" }, html("span", { class: "spinner" }), said);
}

export function outcomeNote() {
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
