// Explore a model: its tree, and beside it a panel on whatever is selected there.

import { button, html } from "../../dom.js";
import { draft, go, place, view } from "../bench.js";
import { select } from "../controls.js";
import { treeCanvas } from "../edit/canvas.js";
import { editTools } from "../edit/tools.js";
import { answersNote, answersTab, treeBeliefs } from "./answers.js";
import { crossTab } from "./crossing.js";
import { findingsTab } from "./findings.js";
import { columnTab, latentTab } from "./profiles.js";
import { follow, nounOf, placeOf } from "./pieces.js";
import { rowsTab } from "./rows.js";

const TABS = { rows: "Rows", cross: "Cross", answers: "What if", change: "Change" };

let last; // the latent that was selected, and among how many

/** A latent stays selected when it is renamed, or that is undone. */
function selection(found) {
  const { latent, column } = place();
  const among = `${place().project} ${draft().number} ${found.latents.length}`;
  const isRenamed = latent && last?.name === latent && last.among === among;
  const own = found.latents.find(({ name }) => name === latent) ?? (isRenamed && found.latents.find((one) => one.place === last.place));
  if (!own) return found.columns.some(({ name }) => name === column) ? { column } : null;
  last = { ...own, among };
  if (own.name !== latent) go({ latent: own.name });
  return { latent: own.name };
}

/** The latent that a tab is about: the selected one, the selected column's, or the strongest. */
function latentFor(found, selected) {
  const name = selected?.latent ?? found.columns.find((own) => own.name === selected?.column)?.latent;
  return found.latents.find((own) => own.name === name) ?? found.latents[0];
}

/** For the tabs that need a latent that divides the rows. */
function byLatent(found, latent, tab) {
  const title = ({ name, defining }) => [name, defining.length ? `${name} (${defining.map((own) => own.label).join(", ")})` : name];
  const options = found.latents.toSorted((a, b) => a.place - b.place).map(title);
  const undivided = `This has one ${nounOf(found)}, which holds all the rows, so there are no groups to compare.`;
  return [
    options.length > 1 && select("Latent", options, latent.name, (name) => go(placeOf({ latent: name })), { class: "whole" }),
    latent.sizes.length > 1 ? tab(found, latent) : html("p", {}, undivided),
  ];
}

function content(found, selected, tab) {
  const latent = latentFor(found, selected);
  if (tab === "rows" || tab === "cross") return byLatent(found, latent, tab === "rows" ? rowsTab : crossTab);
  if (tab === "answers") return answersTab(found, selected);
  if (tab === "change") return editTools(selected);
  if (selected) {
    const back = button("← What was found", () => follow(placeOf(null)), { class: "quiet back", id: "back" });
    return [back, selected.column ? columnTab(found, selected.column) : latentTab(found, latent)];
  }
  return findingsTab(found, found.latents.length === 1 && latentTab(found, latent));
}

let shown; // what the panel was scrolled in

function panel(found, selected, tab) {
  const first = selected?.column ? "Column" : selected ? "Profiles" : "Findings";
  const control = ([name, title]) =>
    button(title, () => go({ tab: name || null }), { id: `tab-${name}`, "aria-current": String(name === tab) });
  const now = JSON.stringify([tab, selected?.column, selected?.latent && last.place]);
  if (now !== shown) document.querySelector(".explore-body")?.scrollTo(0, 0);
  shown = now;
  return [
    html("nav", { "aria-label": "Ways to explore" }, [["", first], ...Object.entries(TABS)].map(control)),
    tab !== "answers" && answersNote(found),
    html("div", { class: "explore-body", "data-id": "body", tabindex: 0, role: "group", "aria-label": TABS[tab] ?? first }, content(found, selected, tab)),
  ];
}

export function draw() {
  // Every other request names this reply's version, so the panel is of one model throughout.
  const found = view("findings", { version: draft().version }, { keep: true });
  if (found && draft().step.kind !== "rename") for (const ahead of ["questions", "read-rows"]) view(ahead, { version: found.version }, { quiet: true });
  const selected = found ? selection(found) : null;
  const tab = Object.hasOwn(TABS, place().tab) ? place().tab : "";
  const onSelect = (own) => (tab === "cross" && own?.column ? go({ cross: own.column }) : go(placeOf(own)));
  return [
    html("h1", { tabindex: -1, class: "unseen" }, "Explore the model"),
    html("section", { class: "explore-tree", "aria-label": "The tree" }, treeCanvas({ selected, onSelect, beliefs: found ? treeBeliefs(found) : null })),
    html("section", { class: `explore-panel${draft().figures.is_classes ? " wide" : ""}`, "aria-label": "About the model" }, found && panel(found, selected, tab)),
  ];
}
