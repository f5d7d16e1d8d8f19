// Buttons that make a file, and the list of those that were made.

import { button, countNoun, html, speak } from "../../dom.js";
import { address } from "../../server.js";
import { act, asked, bench, job, refresh, route } from "../bench.js";
import { fold, noticeList, number } from "../controls.js";

export const FORMATS = [[".sav", "SPSS (.sav)"], [".xlsx", "Excel (.xlsx)"], [".csv", "CSV (.csv)"], [".tsv", "Tab-separated (.tsv)"], [".dta", "Stata (.dta)"], [".parquet", "Parquet"]];

export const link = (name, request, text, attributes = {}) =>
  html("a", { href: address(route("view", name), asked(request)), download: "", dir: "auto", ...attributes }, text);

const busy = new Set();

/** A button that runs a job, and waits for it. `then` gets its result, unless another project is open by then. */
export function starter(label, id, name, request, then, attributes = {}) {
  const home = route("job", name);
  async function run() {
    if (busy.has(home + id)) return;
    busy.add(home + id);
    const result = await job(name, request());
    busy.delete(home + id);
    refresh();
    if (result !== undefined && home === route("job", name)) then(result);
  }
  const isBusy = busy.has(home + id);
  return button([isBusy && html("span", { class: "spinner" }), label], run, { id, "aria-busy": String(isBusy), ...attributes });
}

/** A browser may refuse a second file at once, so the others wait in the list. */
function save(numbers) {
  link("handout", { number: numbers.at(-1) }).click();
  speak("The file is ready, and is being downloaded.");
}

export const maker = (label, id, name, request, attributes) => starter(label, id, name, request, save, attributes);

export function notices(said, id) {
  return said.length > 2 ? fold(countNoun(said.length, "notice"), noticeList(said), { id }) : noticeList(said);
}

function origin({ version, made_from: name }) {
  const { drafts, versions } = bench.state;
  if (version === null) return name && `From ${name}`;
  const now = drafts.find((own) => own.version === version);
  return now ? `From ${now.name}` : `From ${name} as it was then (BIC ${number(versions[version].figures.bic, 1)})`;
}

function entry(own) {
  const remove = () => act("remove-handout", { number: own.number });
  return html(
    "li",
    { "data-id": own.number },
    html("div", {}, link("handout", { number: own.number }, own.name, { class: "plain" }), button("Remove", remove, { class: "quiet", id: `remove ${own.number}`, "aria-label": `Remove ${own.name}` })),
    html("p", { class: "note", dir: "auto" }, [own.about, origin(own)].filter(Boolean).join(". "), "."),
    notices(own.notices, `notices of file ${own.number}`),
  );
}

/** The newest first. */
export const shelf = (handouts) => handouts.length > 0 && html("ol", { class: "shelf" }, handouts.toReversed().map(entry));
