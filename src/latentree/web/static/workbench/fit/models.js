// The fit table, and the chosen model's range of classes.

import { button, countNoun, html } from "../../dom.js";
import { act, bench, draft, go, view } from "../bench.js";
import { field, fold, noticeList, number, percent, signed, table } from "../controls.js";

const figure = (text) => [text, "figure"];
const unseen = (text) => html("span", { class: "unseen" }, text);
const seen = (own) => ({ draft: own.number, version: own.version });

function shape({ figures, version }) {
  let first = bench.state.versions[version];
  while (first.parent !== null) first = bench.state.versions[first.parent];
  const { predictors = [], group, direct = [] } = first.step;
  const latents = figures.states.filter((states) => states > 1).length;
  const size = figures.is_classes ? `${figures.states[0]} ${figures.states[0] === 1 ? "class" : "classes"}` : countNoun(latents, "latent");
  const extras = [predictors.length && countNoun(predictors.length, "predictor"), group && `by ${group}`, direct.length && countNoun(direct.length, "direct effect")];
  return [size, ...extras, figures.cut_short && "stopped early"].filter(Boolean).join(", ");
}

function comparable(drafts) {
  const best = Math.min(...drafts.map((own) => own.figures.bic));
  const row = (own) => ({
    "data-id": own.number,
    "aria-current": String(own.number === draft().number),
    click: (event) => event.target.closest("button") || go({ draft: own.number }),
    cells: [
      field("Name of the model", own.name, (name) => act("name-draft", { ...seen(own), name }), { class: "unlabelled name", maxlength: 200, focus: () => go({ draft: own.number }) }),
      shape(own),
      number(own.figures.log_likelihood, 1),
      number(own.figures.parameters),
      own.figures.bic === best && drafts.length > 1 ? html("b", {}, number(best, 1)) : number(own.figures.bic, 1),
      drafts.length > 1 && (own.figures.bic - best < 0.05 ? html("span", { class: "tag" }, "best") : signed(own.figures.bic - best)),
      [
        button("Explore", () => go({ draft: own.number, step: "explore" }), { class: "quiet", id: "explore", "aria-label": `Explore ${own.name}` }),
        button("×", () => act("remove-draft", seen(own)), { class: "quiet", id: "remove", title: "Remove", "aria-label": `Remove ${own.name}` }),
      ],
    ],
  });
  const { rows, columns, design } = drafts[0].figures;
  const basis = `${countNoun(Math.round(rows), "row")} and ${countNoun(columns, "column")}`;
  const headings = ["Model", "Holds", ...["Log-likelihood", "Parameters", "BIC"].map(figure), figure(drafts.length > 1 ? "Above best" : unseen("Above best")), figure(unseen("Actions"))];
  return html("div", { "data-id": drafts[0].figures.basis }, html("h3", {}, `On ${basis}`), design && html("p", { class: "note" }, `${design}.`), table(`Models on ${basis}`, headings, drafts.map(row)));
}

function classRange(own, { fields, fits, chosen }) {
  const known = fields.filter(([key]) => fits.some((fit) => fit[key] !== null));
  const isMain = ([key]) => ["log_likelihood", "parameters", "aic", "bic", "adjusted_bic", "entropy", "smallest_class", "bootstrap_p"].includes(key);
  const cell = (fit, [key, , places]) => {
    const text = key === "smallest_class" ? percent(fit[key], 1) : number(fit[key], Math.min(places, key.endsWith("ic") || key === "log_likelihood" ? 1 : 3));
    const isBest = key.endsWith("ic") && fits.length > 1 && fits.every((other) => other[key] >= fit[key]);
    return isBest ? html("b", {}, text) : text;
  };
  const choice = ({ classes }) =>
    classes === chosen
      ? html("span", { class: "tag" }, "chosen")
      : button("Choose", () => act("choose", { ...seen(own), classes }), { class: "quiet", "aria-label": `Choose ${classes}` });
  const part = (label, shown, last) => {
    const row = (fit) => ({ "aria-current": String(fit.classes === chosen), cells: [fit.classes, ...shown.map((one) => cell(fit, one)), ...(last ? [last(fit)] : [])] });
    return table(label, ["Classes", ...shown.map(([, text]) => figure(text)), ...(last ? [figure(unseen("Choice"))] : [])], fits.map(row));
  };
  return [
    html("h2", { dir: "auto" }, `${own.name}: how many?`),
    html("p", { class: "note" }, "Lower AIC and BIC are better, and the lowest is in bold. Entropy is 1 when every row is placed with certainty."),
    part("Numbers of classes", known.filter(isMain), choice),
    fold("More figures", part("More figures", known.filter((one) => !isMain(one)))),
    html("p", {}, button(`Explore the ${chosen === 1 ? "class" : `${chosen} classes`}`, () => go({ step: "explore" }), { class: "primary" })),
  ];
}

function chosenModel() {
  const own = draft();
  const range = view("class-range", { version: own.version }, { keep: own.step.kind === "choose" });
  if (!range || !(range.fits.length || range.notices.length)) return null;
  return html(
    "section",
    { class: "card stack", "data-id": "range" },
    range.fits.length > 0 ? classRange(own, range) : html("h2", { dir: "auto" }, `${own.name}: notices`),
    noticeList(range.notices),
  );
}

export function models(isIdle) {
  const { drafts, removed, versions } = bench.state;
  const groups = [...Map.groupBy(drafts.map((own) => ({ ...versions[own.version], ...own })), (own) => own.figures.basis).values()];
  const restore = (own) => button(`Put back ${own.name}`, () => act("remove-draft", { ...seen(own), removed: false }), { class: "quiet", id: own.number });
  if (!drafts.length && !removed.length) {
    return isIdle && html("p", { class: "card empty" }, "Your models will stand side by side here. If in doubt, begin with the tree: it needs no settings.");
  }
  const apart = groups.length > 1 && " Models in different tables have other rows, columns, coding or weights, so their BICs cannot be compared.";
  return [
    html(
      "section",
      { class: "card stack", "data-id": "models" },
      html("h2", {}, "Your models"),
      groups.map(comparable),
      html("p", { class: "note" }, "A lower BIC is better. A difference of 10 or more is strong evidence.", apart),
      removed.length > 0 && fold(`Removed (${removed.length})`, removed.map(restore), { id: "removed" }),
    ),
    drafts.length > 0 && chosenModel(),
  ];
}
