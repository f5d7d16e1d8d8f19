// Fit a tree or latent classes, watch the search, and compare the models.

import { button, html, speak } from "../../dom.js";
import { act, bench, go, job, place, running, stop } from "../bench.js";
import { number } from "../controls.js";
import { sketchTree } from "../edit/canvas.js";
import { questions } from "../columns/questions.js";
import { form } from "./form.js";
import { models } from "./models.js";

export const isFit = (own) => own.name === "fit" || own.name === "resume-fit";

const UNEXPLORED = { tab: null, latent: null, column: null, given: null }; // a new model opens on its findings

let starting = 0; // fits that were asked for, and that the state may not show yet

/** A tree opens when it is done, unless the person has gone elsewhere. Classes need choosing. */
async function follow(name, request, kind) {
  const { project } = place();
  starting += 1;
  go({ step: "fit" });
  const draft = await job(name, request);
  starting -= 1;
  if (draft === undefined || place().project !== project) return go({});
  speak("The fit is done.");
  if (place().step === "fit") go({ ...UNEXPLORED, draft, step: kind === "tree" ? "explore" : "fit" });
}

export const startFit = (step) => follow("fit", { step, setup: bench.state.setup }, step.kind);

function progress(own) {
  const said = own.stopping ? "Stopping, to keep the best so far" : own.message || "Reading the table";
  const best = own.bic != null && ` · best BIC ${number(own.bic, 1)}`;
  return html(
    "section",
    { class: "card searching", "data-id": own.number },
    html(
      "div",
      { class: "row" },
      html("span", { class: "spinner" }),
      html("p", {}, html("b", {}, said), html("span", { class: "note" }, ` ${own.seconds} s`, best)),
      button(own.stopping ? "Stop at once" : "Stop, and keep the best so far", () => stop(own.number)),
    ),
    own.sketch && sketchTree(own.sketch),
  );
}

const interrupted = ({ number: begun, step }) =>
  html(
    "div",
    { class: "card row interrupted", "data-id": `pending ${begun}` },
    html("p", {}, `A fit of ${step.kind === "tree" ? "a tree" : "latent classes"} was interrupted. It can go on from where it was.`),
    button("Go on with it", () => follow("resume-fit", { number: begun }, step.kind), { class: "primary" }),
    button("Forget it", () => act("forget-fit", { number: begun })),
  );

let newest; // the number of the last fit that was brought into view

/** A long form leaves the top of the page, where a fit shows, out of sight. */
function reveal(fit) {
  if (!fit || fit.number === newest) return;
  newest = fit.number;
  queueMicrotask(() => document.querySelector(`.searching[data-id="${fit.number}"] button`)?.scrollIntoView({ block: "center" }));
}

export function draw() {
  const fits = running().filter(isFit);
  reveal(fits.at(-1));
  const isIdle = !fits.length && !starting;
  return [
    html("h1", { tabindex: -1 }, "Fit a model"),
    html("p", { class: "hint" }, "Every fit is kept, so try as many as you like."),
    html(
      "div",
      { class: "fitting" },
      form(startFit),
      html("div", { class: "stack" }, questions(), fits.map(progress), isIdle && bench.state.pending.map(interrupted), models(isIdle)),
    ),
  ];
}
