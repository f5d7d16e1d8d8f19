// What the model has found, in sentences.

import { button, countNoun, html } from "../../dom.js";
import { go, isStale } from "../bench.js";
import { fold, number, table } from "../controls.js";
import { caution, columnLink, consent, later, latentLink, listed, note, notices, part, passing, share, waiting } from "./pieces.js";

const FIRST_LATENTS = 6;
const UNEXPLAINED = "What it leaves unexplained";
const CLEAR_LEAD = 2; // in BIC

const local = passing({ all: false });

const classCount = (count) => (count === 1 ? "1 class" : `${count} classes`);

const mainlyBy = ({ defining }) => [listed(defining.map(columnLink)), defining.at(-1)?.label.endsWith("?") ? "" : "."];

function classes(found) {
  const [own] = found.latents;
  const [best] = found.range.toSorted((a, b) => a[1] - b[1])[0] ?? [];
  const counts = found.range.map(([count]) => count);
  const isEdge = best > 1 && [Math.min(...counts), Math.max(...counts)].includes(best);
  const sizes = `, the largest with ${share(Math.max(...own.sizes))} of them and the smallest with ${share(Math.min(...own.sizes))}`;
  return [
    own.sizes.length > 1 && html("p", {}, "The rows fall into ", html("b", {}, classCount(own.sizes.length)), `${sizes}. They are told apart mainly by `, mainlyBy(own)),
    counts.length > 1 &&
      html(
        "p",
        {},
        `Of the ${counts.length} models compared, ${best === own.sizes.length ? "this one" : `the one with ${classCount(best)}`} has the lowest BIC. `,
        isEdge && "That is at the edge of the range, so a wider one may hold a better. ",
        html("button", { type: "button", class: "link", click: () => go({ step: "fit" }) }, "See the fit table"),
      ),
  ];
}

function tree(found, dividing) {
  const [{ all }, set] = local(found.version);
  const line = (own) => html("li", {}, html("b", {}, latentLink(own.name)), ` makes ${own.sizes.length} groups, mainly by `, mainlyBy(own));
  const isCut = dividing.length > FIRST_LATENTS;
  const sets = found.parts > 1 ? `, in ${found.parts} sets that are independent of each other in the model` : "";
  const { lead, count, brief } = found.classes ?? {};
  const verdict = lead >= CLEAR_LEAD ? "better than" : lead <= -CLEAR_LEAD ? "worse than" : "about as well as";
  const rival = `${brief ? "the latent classes of a brief search" : "the best latent class model found"} (${classCount(count)})`;
  const gap = Math.abs(lead) >= CLEAR_LEAD ? `: its BIC is ${number(Math.abs(lead))} ${lead > 0 ? "lower" : "higher"}` : "";
  return [
    html("p", {}, "The rows divide in ", html("b", {}, dividing.length === 1 ? "one way" : `${dividing.length} ways`), `${sets}. `, isCut && "Those that explain most come first."),
    html("ul", {}, dividing.slice(0, all ? Infinity : FIRST_LATENTS).map(line)),
    isCut && html("p", {}, button(all ? "Show fewer" : `Show all ${dividing.length}`, () => set({ all: !all }), { class: "quiet", id: "all" })),
    note("Each is a latent: a hidden way to divide the rows into groups, which are its states. Click a latent or a column, here or in the tree, to see more of it."),
    found.unrelated.length > 0 && html("p", {}, "The model treats ", listed(found.unrelated.map(columnLink)), " as unrelated to the other columns."),
    found.classes && html("p", {}, `The tree fits ${verdict} ${rival}${gap}.`),
  ];
}

function unexplained(found) {
  const asking = consent(found, "Check every pair of columns");
  const own = !asking && later("unexplained-pairs", { version: found.version });
  if (!own) return asking ?? waiting("Checking every pair of columns…");
  if (own.refusal) return caution(own.refusal);
  if (!own.misfits) return html("p", {}, "No pair of columns departs from the model by more than chance would explain.");
  const rows = own.worst.map(({ columns, residual, p }) => ({ cells: [listed(columns.map(columnLink)), residual, p] }));
  return [
    html("p", {}, `Of ${countNoun(own.pairs, "pair")} of columns, ${number(own.misfits)} ${own.misfits === 1 ? "is" : "are"} not fully explained.`, own.misfits > rows.length && " These stand out most."),
    rows.length > 0 && table("Pairs that are not fully explained", ["Columns", ["Residual", "figure"], ["p", "figure"]], rows),
    note(
      "The two go together in a way that the model does not expect. A residual above about 4 deserves a look. ",
      found.isClasses ? "Another class, a direct effect between the two, or a tree may explain it." : "A new latent over the two, or another state, may explain it.",
    ),
  ];
}

/** `profiles` are those of a model with just one latent. */
export function findingsTab(found, profiles) {
  const dividing = found.latents.filter((own) => own.sizes.length > 1);
  return [
    html("header", { "data-id": "found" }, html("h2", {}, "What was found"), note([found.rows, countNoun(found.columns.length, "column"), found.design].filter(Boolean).join(" · "))),
    isStale() && caution("The columns have been changed since this model was fitted. To use the changes, fit again."),
    found.cutShort ? caution("The fit was stopped early, so this is the best model found until then.") : !found.converged && caution("The fit stopped before it converged, so its figures may still be off."),
    html(
      "div",
      { class: "prose", "data-id": "prose" },
      !dividing.length && html("p", {}, found.isClasses ? "This model has one class, so it makes no groups." : "The model finds no groups among the rows."),
      found.isClasses ? classes(found) : dividing.length > 0 && tree(found, dividing),
    ),
    found.notices.length > 0 && fold(`${countNoun(found.notices.length, "notice")} on the data and the fit`, notices(found.notices), { id: "fit-notices" }),
    found.columns.length > 1 && (profiles ? fold(UNEXPLAINED, unexplained(found)) : part(UNEXPLAINED, "", unexplained(found))),
    profiles,
  ];
}
