// The first page: drop or choose a file, take an example, or go on with a recent project.

import { button, countNoun, html, single, speak, svg } from "../../dom.js";
import { get } from "../../server.js";
import { complain, go, place, post, refresh } from "../bench.js";

const EXAMPLES = {
  "anes96.csv": {
    title: "Voters",
    about: "944 Americans in 1996: their vote, party, views of the candidates and background.",
    credit: "American National Election Studies, public domain",
  },
  "penguins.csv": {
    title: "Penguins",
    about: "344 birds of three species, with measurements of their bills, flippers and blood.",
    credit: "Kristen Gorman and Palmer Station LTER, CC0",
  },
};
const FEW = 6; // recent projects, until all are asked for

let home; // the server's reply
let asking; // the promise of a new one
let opening = ""; // the name of a file on its way
let showsAll = false;

function askHome() {
  asking ??= get("home")
    .then((reply) => (home = reply))
    .catch((refusal) => complain(refusal.message))
    .finally(refresh);
  return asking;
}

async function start(name, send) {
  if (opening) return;
  opening = name;
  complain("");
  speak(`Opening ${name}`);
  try {
    go({ project: (await send()).project, step: "columns" });
  } catch (refusal) {
    complain(refusal.message);
  } finally {
    opening = "";
    refresh();
  }
}

/** A folder looks like a file, until it is read. */
async function checkReadable(file) {
  try {
    await file.slice(0, 1).arrayBuffer();
  } catch {
    throw new Error(`${file.name} is a folder, or cannot be read. Choose the file that holds the table.`);
  }
}

const upload = (file) =>
  start(file.name, async () => {
    await Promise.all([askHome(), checkReadable(file)]);
    if (file.size > home?.limit) {
      throw new Error(`${file.name} is past the limit of ${home.limit / 1e9} GB. Keep only the rows and columns that you need.`);
    }
    return get("upload", { name: file.name }, { method: "POST", body: file, headers: { "Content-Type": "application/octet-stream" } });
  });

// A browser would leave the page, to show a file or a link that is dropped on it.
const wouldLeave = ({ dataTransfer }) => ["Files", "text/uri-list"].some((type) => dataTransfer?.types.includes(type));
const showTarget = (isOver) => document.body.classList.toggle("dropping", isOver && !place().project);

addEventListener("dragover", (event) => {
  if (!wouldLeave(event)) return;
  event.preventDefault();
  showTarget(true);
});
addEventListener("dragleave", (event) => event.relatedTarget || showTarget(false));
addEventListener("drop", (event) => {
  if (!wouldLeave(event) || event.defaultPrevented) return;
  event.preventDefault();
  showTarget(false);
  const { files, items } = event.dataTransfer;
  if (place().project) return files.length && complain("Nothing was opened. To work on another file, go to Open and drop it there.");
  if (files.length !== 1) return complain("Drop one file from this computer.");
  if (![...items].some((item) => item.webkitGetAsEntry?.()?.isDirectory)) return upload(files[0]);
  complain(`${files[0].name} is a folder. Drop the file that holds the table.`);
});

function picture() {
  const leaves = [14, 34, 54, 82, 102, 122];
  const line = (d) => svg("path", { d });
  return svg(
    "svg",
    { viewBox: "0 0 136 72", width: 136, height: 72, "aria-hidden": "true" },
    line("M34 16H102"),
    leaves.map((x) => line(`M${x < 68 ? 34 : 102} 16C${x < 68 ? 34 : 102} 42 ${x} 34 ${x} 58`)),
    [34, 102].map((cx) => svg("circle", { cx, cy: 16, r: 10 })),
    leaves.map((x) => svg("rect", { x: x - 6, y: 56, width: 12, height: 12, rx: 2 })),
  );
}

function target() {
  const change = ({ target: chooser }) => {
    if (chooser.files.length) upload(chooser.files[0]);
    chooser.value = "";
  };
  const choose = (event) => event.currentTarget.parentNode.querySelector("input").click();
  return html(
    "section",
    { class: "target", "aria-label": "Open a file" },
    picture(),
    html("h2", { dir: "auto" }, opening ? [html("span", { class: "spinner" }), ` Opening ${opening}…`] : "Drop a file anywhere on this page"),
    button("Choose a file…", choose, { class: "primary", "aria-disabled": String(Boolean(opening)) }),
    html("input", { type: "file", hidden: "", change }),
    html("p", { class: "note" }, "A row for each person, and a column for each question. SPSS, Excel, CSV, Stata, SAS, Parquet, or the export of a survey tool, just as it is."),
  );
}

const tile = (id, click, lines, beside) => html("li", { "data-id": id }, html("button", { type: "button", class: "tile", click: single(click) }, lines), beside);

function example(name) {
  const { title = name, about, credit } = EXAMPLES[name] ?? {};
  const open = () => start(name, () => post("example", { name }));
  return tile(name, open, [html("b", {}, title), html("span", {}, about), html("span", { class: "note" }, name, credit && ` · ${credit}`)]);
}

const remove = (project) =>
  post(`projects/${project}/remove`)
    .then((reply) => (home = reply))
    .catch((refusal) => complain(refusal.message))
    .finally(refresh);

function recent({ project, name, file, folder, models, changed, unused }) {
  const when = new Date(1000 * changed).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
  const about = [file, models ? countNoun(models, "model") : "no model yet", when].join(" · ");
  const cross = { class: "quiet remove", title: "Remove this project. Your own file stays.", "aria-label": `Remove ${name}` };
  const lines = [html("b", { dir: "auto", title: folder }, name), html("span", { class: "note" }, about)];
  return tile(project, () => go({ project }), lines, unused && button("×", () => remove(project), cross));
}

export function draw() {
  if (!document.querySelector(".target")) asking = undefined; // projects may have changed since the last visit
  askHome();
  const projects = home?.projects ?? [];
  const showAll = () => {
    showsAll = true;
    refresh();
  };
  const list = (title, items, more) => html("section", { "data-id": title }, html("h2", {}, title), html("ul", {}, items), more);
  const more = !showsAll && projects.length > FEW && button(`Show all ${projects.length}`, showAll, { class: "quiet" });
  return [
    html("h1", { tabindex: -1 }, "Find the groups in your data"),
    html("p", { class: "lead" }, "latentree finds which of your questions go together, and the kinds of people behind each set of answers. Your data stay on this computer: nothing is sent to the internet."),
    target(),
    home &&
      html(
        "div",
        { class: "ways" },
        projects.length > 0 && list("Go on with a project", projects.slice(0, showsAll ? undefined : FEW).map(recent), more),
        list("Try an example", home.examples.map(example)),
      ),
    home &&
      html("p", { class: "note kept" }, "Your file is never changed. A copy, and all that you do with it, is saved as you go in ", html("code", {}, home.folder), "."),
  ];
}
