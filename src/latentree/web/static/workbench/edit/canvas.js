// The tree on screen, with its search box and its zoom.

import { html } from "../../dom.js";
import { refresh } from "../bench.js";
import { busyNote, drawing, edit, isBusy, outcomeNote } from "./edits.js";
import { Stage, ZOOM } from "./stage.js";

export { sketchTree } from "./sketch.js";

let stage;
let sought = "";

const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

/** By name, question or state. One that has the very name comes first. */
function matches(nodes) {
  const text = folded(sought.trim());
  const has = ({ name, label, states, spot }) => [name, label, spot[7], ...states].some((own) => folded(own).includes(text));
  const found = text ? nodes.filter((node) => node.spot && has(node)) : [];
  return found.sort((a, b) => (folded(b.name) === text) - (folded(a.name) === text));
}

function finder(found, selected, onSelect) {
  const place = found.findIndex(({ name }) => name === selected);
  const input = (event) => {
    sought = event.target.value;
    const [first] = matches([...stage.nodes.values()]);
    if (first) stage.viewport.reveal(stage.spots.get(first.name));
    refresh();
  };
  const submit = (event) => {
    event.preventDefault();
    const next = found[(place + 1) % found.length];
    if (next) onSelect({ [next.is_latent ? "latent" : "column"]: next.name });
  };
  const count = place < 0 ? `${found.length || "None"} found` : `${place + 1} of ${found.length}`;
  return html(
    "form",
    { role: "search", submit },
    html("input", { type: "search", placeholder: "Find in the tree", "aria-label": "Find in the tree", value: sought, input }),
    html("span", { class: "note", role: "status" }, sought.trim() && count),
    found.length > 1 && html("button", { class: "quiet" }, "Next"),
  );
}

const control = (label, text, click) => html("button", { type: "button", "aria-label": label, title: label, click }, text);

/**
 * The current model's tree, which fills its parent. `selected` is `{ latent }`, `{ column }` or null.
 * `beliefs` is null, or has `{ given }` or `{ labels, probabilities, prior }` by a node's name.
 */
export function treeCanvas({ selected, onSelect, beliefs }) {
  const own = drawing();
  const name = selected?.latent ?? selected?.column;
  const found = own ? matches(own.nodes) : [];
  queueMicrotask(() => {
    const host = document.querySelector(".tree-view");
    if (!host || !own) return;
    if (stage?.host !== host) stage = new Stage(host);
    const canMove = !isBusy() && own.nodes.filter((node) => node.is_latent).length > 1;
    const onMove = canMove && ((move, to) => edit({ move, to }));
    stage.show({ drawing: own, selected: name, found: found.map((node) => node.name), beliefs, onSelect, onMove });
  });
  return html(
    "div",
    { class: "tree-canvas", "data-id": "tree-canvas", "aria-busy": String(!own || isBusy()) },
    html(
      "div",
      { class: "tree-bar", "data-id": "bar" },
      finder(found, name, onSelect),
      control("Zoom out", "−", () => stage?.viewport.zoom(1 / ZOOM)),
      control("Zoom in", "+", () => stage?.viewport.zoom(ZOOM)),
      control("Show all of the tree", "All", () => stage?.viewport.fit()),
    ),
    html("div", { class: "tree-view", "data-id": "tree-view" }),
    busyNote(),
    outcomeNote(),
  );
}
