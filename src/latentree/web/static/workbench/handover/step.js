// Reports, rows, models and a script, to take away.

import { button, html } from "../../dom.js";
import { bench, draft, go, isStale, view } from "../bench.js";
import { choices, columnOption } from "../choices.js";
import { field, fold, noticeList } from "../controls.js";
import { FORMATS, link, maker, shelf } from "./shelf.js";

const USUAL = { title: "", covariates: [], outcomes: [], group: null, banner: [], support: null, rows: null, how: "likeliest", draws: 20, latent: null, size: 6, model: ".json" };
const MODELS = [[".json", "latentree (.json)"], [".bif", "BIF (.bif)"], [".xml", "XMLBIF (.xml)"], [".dot", "Graphviz (.dot)"], [".nwk", "Newick (.nwk)"]];
const FILLINGS = [["likeliest", "The likeliest answer"], ["mean", "The mean"], ["draw", "Draws, for multiple imputation"]];

const { chosen, choose, pick, whole, several } = choices("handover", USUAL);

const outside = (offer) => offer.columns.filter((own) => !own.is_fitted);

/** The report's optional parts, less any that were chosen for another model and do not suit this. */
function contents(offer) {
  const { title, covariates, outcomes, group, banner, support } = chosen();
  const among = (columns, names) => names.filter((name) => columns.some((own) => own.name === name));
  return {
    title,
    covariates: among(outside(offer), covariates),
    outcomes: among(outside(offer), outcomes),
    group: among(outside(offer), [group])[0] ?? null,
    banner: among(offer.columns, banner),
    support: offer.has_branches ? support : null,
  };
}

function parts(offer) {
  const [own, others] = [contents(offer), outside(offer)];
  const count = Object.values(own).filter((part) => (Array.isArray(part) ? part.length : part)).length;
  const groups = [[null, offer.group ?? "None"], ...others.filter(({ name }) => name !== offer.group).map(columnOption)];
  const controls = [
    field("Title", own.title, (title) => choose({ title }), { placeholder: offer.table, maxlength: 200 }),
    several("Banner table: columns to show by state", "banner", offer.columns, own.banner),
    others.length > 0 && [
      several("Covariates: what predicts the states", "covariates", others, own.covariates),
      several("Outcomes: what differs between the states", "outcomes", others, own.outcomes),
      pick("Groups to compare, and to test for invariance", "group", groups, own.group),
    ],
    offer.has_branches && whole("Branch support: bootstrap searches (slow)", "support", 10_000),
  ];
  const advice = html(
    "p",
    { class: "note" },
    "Covariates, outcomes and groups must be outside the model. To use one of its columns, leave that out and fit again.",
    button("Go to Columns", () => go({ step: "columns" }), { class: "quiet" }),
  );
  return fold(`Add covariates, outcomes, groups and more${count ? ` (${count})` : ""}`, [html("div", { class: "parts" }, controls), advice], { id: "report parts" });
}

const section = (title, about, ...children) =>
  html("section", { class: "card", "aria-label": title }, html("h2", {}, title), html("p", { class: "note" }, about), children);

const row = (...children) => html("div", { class: "row" }, children);

function sections(offer) {
  const { number, version } = draft();
  // An order is read at the click, which may have just ended an entry in a field.
  const make = (label, id, order, attributes) => maker(label, id, "hand-over", () => ({ draft: number, version, order: order() }), attributes);
  const report = (label, ending, attributes) => make(label, `report${ending}`, () => ({ kind: "report", ending, contents: contents(offer) }), attributes);
  const ending = () => chosen().rows ?? offer.ending;
  const latent = () => (offer.latents.includes(chosen().latent) ? chosen().latent : offer.latents[0]);
  const form = (label, own) => make(label, `form${own}`, () => ({ kind: "form", ending: own, latent: latent(), size: chosen().size }));
  const script = offer.is_repeatable
    ? "Repeats every step from your table to this model, and then writes the report and the rows."
    : "A search for this model was stopped early, which cannot be repeated. So the script loads the saved model, and you get both files.";
  return [
    section(
      "Report",
      "The fit, each latent's states and profiles, and the checks on the model.",
      row(report("Web page", ".html", { class: "primary" }), report("Word", ".docx"), report("Excel", ".xlsx"), report("Figures (zip)", ".zip")),
      parts(offer),
    ),
    section(
      "Your rows",
      "Your table again, with each row's likeliest states and their probabilities, or with its missing answers filled in and marked.",
      row(pick("Format", "rows", FORMATS, ending()), make("Assigned rows", "rows", () => ({ kind: "rows", ending: ending() }))),
      row(
        pick("Fill missing answers with", "how", FILLINGS),
        chosen().how === "draw" && whole("Draws", "draws", 1000),
        make("Imputed rows", "imputation", () => ({ kind: "imputation", how: chosen().how, draws: chosen().draws, ending: ending() })),
      ),
    ),
    offer.latents.length > 0 &&
      section(
        "Short form",
        "The few questions that place a new person: as a page that asks them, or a workbook that scores them.",
        row(
          offer.latents.length > 1 && pick("For the latent", "latent", offer.latents.map((name) => [name, name]), latent()),
          whole("Questions", "size", 40),
          form("Form as a page", ".html"),
          form("Form in Excel", ".xlsx"),
        ),
      ),
    section(
      "Model and codebook",
      "The model, to use on new rows or in other programs, and what each column was taken to mean.",
      row(
        pick("Model format", "model", MODELS),
        make("Model file", "model", () => ({ kind: "model", ending: chosen().model })),
        make("Codebook", "codebook", () => ({ kind: "codebook" })),
      ),
    ),
    section("Python script", script, row(make("Script", "script", () => ({ kind: "script", contents: contents(offer) })), tableLink(offer))),
  ];
}

const tableLink = (offer) => html("p", { class: "note" }, "Run it beside ", link("table-file", {}, offer.table, { class: "plain" }), ".");

export function draw() {
  const own = draft();
  const offer = view("handover-choices", { version: own.version }, { keep: true });
  const stale = "The columns have been changed since this model was fitted. Its files take them as they were then. To use the changes, fit again.";
  return [
    html("h1", { tabindex: -1 }, "Hand over"),
    html("p", { class: "hint" }, "Files made from ", html("b", { dir: "auto" }, own.name), ". Each is downloaded, and also kept in the project."),
    html(
      "div",
      { class: "handing" },
      html("div", { class: "stack" }, isStale() && noticeList([stale]), offer && sections(offer)),
      html(
        "section",
        { class: "card", "aria-label": "Files made so far" },
        html("h2", {}, "Files made so far"),
        shelf(bench.state.handouts) || html("p", { class: "note" }, "None yet. Most people start with the report as a web page."),
      ),
    ),
  ];
}
