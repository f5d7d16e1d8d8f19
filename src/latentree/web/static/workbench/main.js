// The frame of the workbench: its steps, the chosen model, messages, and work in progress.

import { button, byId, heading, html, redraw, speak } from "../dom.js";
import { act, arrive, bench, complain, draft, go, isLoading, onRedraw, place, running, stop } from "./bench.js";
import * as columns from "./columns/step.js";
import { select } from "./controls.js";
import * as explore from "./explore/step.js";
import * as fit from "./fit/step.js";
import * as handover from "./handover/step.js";
import * as open from "./open/step.js";
import * as steer from "./steer/step.js";

const STEPS = {
  columns: { title: "Columns", module: columns },
  fit: { title: "Fit", module: fit },
  explore: { title: "Explore", module: explore, needsModel: true, hasHistory: true },
  steer: { title: "Steer", module: steer },
  handover: { title: "Hand over", module: handover, needsModel: true },
};
const SLOW = 1; // seconds that a job takes before it is worth showing

function currentStep() {
  if (!place().project) return "open";
  return Object.hasOwn(STEPS, place().step) ? place().step : draft() ? "explore" : "columns";
}

async function travel(way) {
  const own = draft();
  if ((await act(way, { draft: own.number, version: own.version })) !== undefined) speak(`${way === "undo" ? "Undone" : "Redone"}.`);
}

function modelBar(step) {
  const own = draft();
  if (!own || step === "columns" || step === "fit") return null;
  const names = bench.state.drafts.map(({ number, name }) => [number, name]);
  const way = (label, name, can) => button(label, () => can && travel(name), { id: name, "aria-disabled": String(!can) });
  return html(
    "div",
    { class: "history" },
    select("Model", names, own.number, (number) => go({ draft: number }), { class: "inline", id: "model" }),
    STEPS[step].hasHistory && [way("Undo", "undo", own.parent !== null), way("Redo", "redo", own.undone.length > 0)],
  );
}

function top(step) {
  const icon = html("img", { src: "static/icon.svg", alt: "", width: 20, height: 20 });
  const mark = html("button", { type: "button", class: "mark", title: "Open another file", click: () => go({ project: null }) }, icon, "latentree");
  if (!bench.state) return mark;
  const tab = ([name, { title }]) => button(title, () => go({ step: name }), { id: name, "aria-current": String(name === step) });
  return [
    mark,
    html("span", { id: "file", title: bench.state.folder, dir: "auto" }, bench.state.name),
    html("nav", { "aria-label": "Steps" }, button("Open", () => go({ project: null }), { id: "open" }), Object.entries(STEPS).map(tab)),
    modelBar(step),
  ];
}

function content(step) {
  if (step === "open") return open.draw();
  if (!bench.state) return html("h1", { tabindex: -1 }, bench.away ? "The project is not open" : "Opening…");
  if (!STEPS[step].needsModel || draft()) return STEPS[step].module.draw();
  return [
    html("h1", { tabindex: -1 }, "There is no model yet"),
    html("p", { class: "hint" }, "Fit a tree or latent classes first."),
    button("Go to Fit", () => go({ step: "fit" }), { class: "primary" }),
  ];
}

function jobLine(own) {
  const said = own.stopping ? "Stopping…" : `${own.message || "Working"} (${own.seconds} s)`;
  const label = own.stopping ? "Stop now" : "Stop";
  return html("p", { "data-id": own.number }, html("span", { class: "spinner" }), html("span", {}, said), button(label, () => stop(own.number)));
}

let drawn; // the project and step on the page

function draw() {
  const step = currentStep();
  const main = byId("main");
  const here = `${place().project} ${step} ${Boolean(bench.state)}`;
  if (bench.state && step !== place().step) return go({ step }, true);
  if (here !== drawn) main.replaceChildren();
  document.body.dataset.step = step;
  document.title = [STEPS[step]?.title, bench.state?.name, "latentree"].filter(Boolean).join(" · ");
  redraw(byId("top"), top(step));
  redraw(main, content(step));
  const dismiss = bench.trouble && button("Dismiss", () => complain(""), { class: "quiet" });
  redraw(byId("alerts"), [
    html("p", { role: "alert", "data-id": "away" }, bench.away),
    html("p", { role: "alert", "data-id": "trouble", id: "trouble" }, bench.trouble, dismiss),
  ]);
  const elsewhere = (own) => own.seconds >= SLOW && !(step === "fit" && fit.isFit(own));
  redraw(byId("jobs"), running().filter(elsewhere).map(jobLine));
  main.setAttribute("aria-busy", String(isLoading() || (step !== "open" && !bench.state)));
  if (here !== drawn && drawn) {
    scrollTo(0, 0);
    heading()?.focus({ preventScroll: true });
  }
  drawn = here;
}

addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input:not([type=checkbox], [type=radio]), textarea");
  if (isTyping || !(event.ctrlKey || event.metaKey)) return;
  const way = { z: event.shiftKey ? "redo" : "undo", y: "redo" }[event.key.toLowerCase()];
  const control = way && document.querySelector(`button[data-id="${way}"]`);
  if (!control) return;
  event.preventDefault();
  control.click();
});
addEventListener("popstate", arrive);
onRedraw(draw);
arrive();
