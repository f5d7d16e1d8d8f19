// Beside the question: the whole structure, its groups, the downloads, and the answers so far.

import { button, byId, capital, countNoun, html, redraw } from "./dom.js";
import { dendrogram, map, swatch } from "./figures.js";
import { address, get } from "./server.js";

let wanted = null; // the latest state, and how to act on it
let isFetching = false;
let drawn = null; // the revision on show

async function tree(view) {
  const href = address("tree.svg", { revision: view.revision });
  const image = html("img", { src: href, alt: "The latent tree, by theme" });
  await image.decode(); // the old tree stays until this one is ready
  return html("a", { href, target: "_blank", title: "Open at full size", "data-id": "tree" }, image);
}

const FIGURES = {
  map: (view) => map(view.figure, view.groups.length > 0),
  dendrogram: (view) => dendrogram(view.figure),
  tree,
  none: () => null,
};

function nameForm(group, title, save, cancel) {
  const box = html("input", {
    value: group.name,
    "aria-label": `Name for ${title}`,
    "data-id": title,
    maxlength: 200,
    keydown: (event) => event.key === "Escape" && cancel(),
  });
  const submit = (event) => {
    event.preventDefault();
    const name = box.value.trim();
    if (!name || name === group.name || save(name)) cancel();
  };
  return html("form", { submit }, box, html("button", { "data-id": title }, "Save"));
}

function groupLine(group, place, view, { state, act }) {
  const line = html("li");
  const title = state.noun && `${capital(state.noun)} ${place + 1}`;
  const save = (name) => act({ kind: "name", group: place + 1, name, revision: view.revision });
  const edit = () => {
    redraw(line, nameForm(group, title, save, draw));
    line.querySelector("input").select();
  };
  const options = { id: title, class: "quiet", "aria-label": `Name ${title}` };
  const marks = group.marks.join(state.item === "column" ? ", " : "; ");
  const picture = (row) => {
    const error = (event) => event.target.remove();
    return html("img", { src: address(`pictures/${row}`), alt: `Typical: row ${row + 1}`, error });
  };
  const typical = group.typical.length > 0 && html("p", { class: "typical" }, group.typical.map(picture));
  const draw = () =>
    redraw(line, [
      state.figure === "map" && swatch(place),
      html("b", { dir: "auto" }, group.name || title),
      html("span", { class: "size" }, countNoun(group.size, state.item)),
      title && button(group.name ? "Rename" : "Name", edit, options),
      typical || (marks && html("p", { class: "note", title: marks }, marks)),
    ]);
  draw();
  return line;
}

function answerLine([number, text, isDoubtful]) {
  const flag = isDoubtful && html("strong", {}, "Doubtful: the rest contradict it");
  return html("li", { value: number, class: isDoubtful && "doubtful" }, text, flag);
}

function downloads(view) {
  const link = (ending, label) =>
    html("a", { href: address(`result.${ending}`), download: "", "data-id": ending }, label);
  return [link("csv", "Download the table"), view.has_model && link("json", "Download the model")];
}

async function draw(view, context) {
  redraw(byId("figure"), await FIGURES[context.state.figure](view));
  const shown = view.figure.points?.length ?? view.items;
  const all = countNoun(view.items, context.state.item);
  byId("extent").textContent = shown < view.items ? `${shown.toLocaleString("en")} of ${all}` : all;
  // Set again, the same words would be read out again.
  if (byId("remark").textContent !== view.remark) byId("remark").textContent = view.remark;
  redraw(byId("groups"), view.groups.map((group, place) => groupLine(group, place, view, context)));
  redraw(byId("downloads"), downloads(view));
  const doubts = view.doubtful ? `, ${view.doubtful} doubtful` : "";
  byId("tally").textContent = view.told ? `${view.told.toLocaleString("en")}${doubts}` : "none yet";
  const rest = view.told - view.answers.length;
  const more = rest > 0 && html("li", { class: "rest" }, `and ${countNoun(rest, "earlier answer")}`);
  redraw(byId("answers"), [view.answers.map(answerLine), more]);
  byId("answers").hidden = !view.told;
  document.querySelector("aside").dataset.revision = drawn = view.revision;
}

/** The panel follows at its own pace, so that a large structure never holds up a question. */
export async function showPanel(state, act) {
  wanted = { state, act };
  if (isFetching) return;
  isFetching = true;
  byId("figure").setAttribute("aria-busy", true);
  try {
    while (drawn === null || drawn < wanted.state.revision) await draw(await get("overview"), wanted);
  } catch (error) {
    if (!error.isAway) byId("remark").textContent = `This view is out of date. ${error.message}`;
  } finally {
    isFetching = false;
    byId("figure").setAttribute("aria-busy", false);
  }
}
