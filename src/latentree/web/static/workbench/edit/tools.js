// The edits that suit what is selected in the tree.

import { button, html } from "../../dom.js";
import { draft, go, refresh } from "../bench.js";
import { checkbox, select } from "../controls.js";
import { drawing, edit, isBusy, searchOn } from "./edits.js";

const MAX_LISTED = 12; // tick boxes. More than these scroll

let about = ""; // the model and the node that `chosen` is about
let chosen = {};

const choose = (changes) => {
  Object.assign(chosen, changes);
  refresh();
};

const action = (label, run, isReady = true, more = {}) =>
  button(label, () => isReady && run(), { id: label, "aria-disabled": String(isBusy() || !isReady), ...more });

const tool = (title, note, ...controls) =>
  html("div", { role: "group", "aria-label": title, "data-id": title }, html("h3", {}, title), html("p", { class: "note" }, note), controls);

const row = (...controls) => html("div", { class: "buttons" }, controls);

/** The first option stands until another is chosen. */
function picker(label, key, options) {
  const value = options.some(([own]) => own === chosen[key]) ? chosen[key] : options[0][0];
  return [value, select(label, options, value, (own) => choose({ [key]: own }), { class: "unlabelled" })];
}

function ticks(key, options) {
  const ticked = chosen[key] ?? [];
  const toggle = (value) => choose({ [key]: ticked.includes(value) ? ticked.filter((own) => own !== value) : [...ticked, value] });
  const tick = ([value, text]) => checkbox(text, ticked.includes(value), () => toggle(value), { id: value });
  return [ticked, html("div", { class: options.length > MAX_LISTED ? "edit-ticks long" : "edit-ticks" }, options.map(tick))];
}

const neighbours = (nodes, latent) => nodes.filter((own) => own.parent === latent.name || own.name === latent.parent);

/** A latent that has no name yet is known by its first columns. */
function latentOption(nodes, latent) {
  const columns = nodes.filter((own) => own.parent === latent.name && !own.is_latent).map((own) => own.label);
  const hint = latent.states.length === 1 ? "unrelated to the rest" : columns.slice(0, 2).join(", ") + (columns.length > 2 ? ", …" : "");
  return [latent.name, hint ? `${latent.name} (${hint})` : latent.name];
}

function moveTool(nodes, node) {
  const near = neighbours(nodes, node);
  const targets = nodes.filter((own) => own.is_latent && own.spot && own !== node && !near.includes(own));
  if (!targets.length) return !node.is_latent && tool("Move it", "There is no other latent. To add one, select this column's latent.");
  const [to, list] = picker("Move it to", "to", targets.map((own) => latentOption(nodes, own)));
  const company = node.is_latent ? "Its branch goes with it. " : node.pouch.length > 1 ? `Its pouch of ${node.pouch.length} columns moves as one. ` : "";
  return tool("Move it", `${company}You can also drag it onto a latent. With a finger, select it first.`, row(list, action("Move", () => edit({ move: node.name, to }))));
}

function stateTool({ name, states }, noun) {
  const [merge, list] = ticks("merge", states.map((own) => [own, own]));
  return tool(
    noun === "class" ? "Classes" : "States",
    "The refit finds which to split, or which two to merge.",
    row(action(`Add a ${noun}`, () => edit({ add_state: name })), states.length > 1 && action(`Remove a ${noun}`, () => edit({ remove_state: name }))),
    states.length > 2 && [
      html("p", { class: "note" }, "Or tick the two to merge:"),
      row(list, action("Merge", () => edit({ remove_state: name, merge }), merge.length === 2)),
    ],
  );
}

function addTool(nodes, latent) {
  const units = neighbours(nodes, latent).filter((own) => own.pouch[0] === own.name && own.states.length !== 1);
  if (units.length < 2) return null;
  const text = (own) => (own.is_latent ? `${own.name} (latent)` : own.pouch.length > 1 ? own.pouch.join(" + ") : own.label);
  const [over, list] = ticks("over", units.map((own) => [own.name, text(own)]));
  const size = units.filter((own) => over.includes(own.name)).flatMap((own) => own.pouch).length;
  const add = async () => {
    const outcome = await edit({ add_latent: over });
    if (outcome?.added) go({ latent: outcome.added, column: null });
  };
  return tool("Add a latent", "Tick two or more that have something of their own in common.", list, row(action("Add a latent over them", add, size > 1)));
}

function removeTool(nodes, latent) {
  const hosts = neighbours(nodes, latent).filter((own) => own.states.length > 1);
  if (!hosts.length || latent.states.length === 1) return null;
  const [to, list] = picker("Give its columns to", "host", hosts.map((own) => latentOption(nodes, own)));
  const remove = action("Remove", () => edit({ remove_latent: latent.name, to }));
  return tool("Remove this latent", "What hangs on it goes to a neighbour:", row(list, remove));
}

/** `selected` is `{ latent }`, `{ column }` or null. */
export function editTools(selected) {
  const { nodes } = drawing() ?? {};
  if (!nodes) return null;
  const latents = nodes.filter((own) => own.is_latent);
  const name = selected?.latent ?? selected?.column;
  const node = nodes.find((own) => own.name === name) ?? (latents.length === 1 && latents[0]);
  const now = JSON.stringify([draft().file, node.name]);
  if (now !== about) [about, chosen] = [now, {}];
  const isClasses = draft().figures.is_classes;
  return html(
    "div",
    { class: "edit-tools", "data-id": "edit-tools" },
    html("h2", { dir: "auto" }, node && !(isClasses && node.is_latent) ? `Change ${node.label}` : "Change the model"),
    !node && html("p", {}, "Drag a column onto another latent, or select a latent or a column in the tree. Each change is refitted at once, and can be undone."),
    node.is_latent ? [stateTool(node, isClasses ? "class" : "state"), moveTool(nodes, node), addTool(nodes, node), removeTool(nodes, node)] : node && moveTool(nodes, node),
    tool("Let the search go on", "It starts from this model, and keeps only changes that lower BIC. It may undo yours.", row(action("Search from here", searchOn))),
  );
}
