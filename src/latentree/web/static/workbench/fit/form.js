// What to fit. The choices are kept in the address, and weights and design in the codebook.

import { button, countNoun, html } from "../../dom.js";
import { go, place } from "../bench.js";
import { codebook, pick as pickUse, settled } from "../columns/codebook.js";
import { checkbox, field, fold, select } from "../controls.js";

const USUAL = { kind: "tree", predictors: [], group: null, direct: [], seed: 0, effort: "normal", least: 1, most: 6, starts: 100, bootstrap: null, variances: null, covariances: null };
const SHARED = ["kind", "predictors", "group", "seed"];
const OWN = { tree: ["effort"], classes: ["least", "most", "starts", "bootstrap", "variances", "covariances", "direct"] };
const KINDS = [
  ["tree", "Latent tree", "Finds the several ways in which rows divide, and how many groups each has."],
  ["classes", "Latent classes", "One division of the rows, for each number of classes in a range."],
];
const DESIGN = [["weight", "Weights"], ["stratum", "Strata"], ["psu", "Clusters (PSU)"]];
const NONE = [null, "None"];

function chosen() {
  try {
    return { ...USUAL, ...JSON.parse(place().fit) };
  } catch {
    return USUAL;
  }
}

function choose(changes) {
  const unusual = Object.entries({ ...chosen(), ...changes }).filter(([key, own]) => String(own) !== String(USUAL[key]));
  go({ fit: unusual.length ? JSON.stringify(Object.fromEntries(unusual)) : null });
}

const option = ({ column, label }) => [column, label && label !== column ? `${column}: ${label}`.slice(0, 90) : column];

function whole(label, key, min, max) {
  const take = (text) => choose({ [key]: text === "" ? USUAL[key] : Math.min(max, Math.max(min, Math.round(Number(text)))) });
  return field(label, chosen()[key], take, { type: "number", min, max, placeholder: USUAL[key] ?? "None" });
}

const pick = (label, key, options) => select(label, options, chosen()[key], (own) => choose({ [key]: own }));

const chips = (key, text) =>
  chosen()[key].map((own, at) => {
    const drop = () => choose({ [key]: chosen()[key].toSpliced(at, 1) });
    return button(`${text(own)} ×`, drop, { class: "quiet chip", id: text(own), "aria-label": `Remove ${text(own)}` });
  });

function predictors(columns) {
  const own = chosen();
  const free = columns.filter(({ column, use }) => ["answer", "ignore"].includes(use) && !own.predictors.includes(column));
  const add = (column) => choose({ predictors: [...own.predictors, column] });
  const count = own.predictors.length + Boolean(own.group);
  return fold(
    `Predictors and groups${count ? ` (${count})` : ""}`,
    html(
      "div",
      { class: "stack" },
      html("p", { class: "note" }, "These explain who is in which group, and do not define the groups."),
      select("Predictors", [[null, "Add a column…"], ...free.filter(({ column }) => column !== own.group).map(option)], null, add),
      own.predictors.length > 0 && html("div", { class: "chips" }, chips("predictors", String)),
      pick("Groups to compare, such as years or countries", "group", [NONE, ...free.map(option)]),
    ),
    { id: "predictors" },
  );
}

function design(columns) {
  const holder = (role) => columns.find(({ use }) => use === role)?.column ?? null;
  const give = (role) => (column) => pickUse(column === null ? [] : [column], { use: role });
  const given = DESIGN.map(([role]) => holder(role)).filter(Boolean);
  const controls = DESIGN.map(([role, label]) => select(label, [NONE, ...columns.map(option)], holder(role), give(role)));
  return fold(`Weights and design${given.length ? ` (${given.join(", ")})` : ""}`, html("div", { class: "stack" }, controls), { id: "design" });
}

let half = null; // the first column of a direct effect

function direct(answers) {
  const take = (column) => {
    const pair = half && column && half !== column && [half, column];
    half = pair ? null : column;
    choose(pair ? { direct: [...chosen().direct, pair] } : {});
  };
  const label = half ? `Direct effect between ${half} and` : "Direct effect: two columns that go together within a class";
  return [
    select(label, [[null, half ? "Choose the other…" : "Add one…"], ...answers.map(option)], null, take, { id: "direct" }),
    chosen().direct.length > 0 && html("div", { class: "chips" }, chips("direct", (pair) => pair.join(" with "))),
  ];
}

function more(answers) {
  const auto = [null, "Choose for me"];
  const own =
    chosen().kind === "tree"
      ? pick("Effort", "effort", [["quick", "Quick"], ["normal", "Normal"], ["thorough", "Thorough"]])
      : [
          html("div", { class: "row" }, whole("Random starts", "starts", 1, 100_000), whole("Bootstrap test's draws", "bootstrap", 1, 10_000)),
          pick("Variances of measurements", "variances", [auto, ["equal", "Equal in all classes"], ["varying", "Varying"]]),
          pick("Covariances of measurements", "covariances", [auto, ["zero", "Zero"], ["equal", "Equal in all classes"], ["varying", "Varying"]]),
          direct(answers),
        ];
  return fold("More", html("div", { class: "stack" }, own, whole("Seed", "seed", 0, 2 ** 31 - 1)));
}

export function form(start) {
  const own = chosen();
  const { columns: listed = [], rows, fault } = codebook() ?? {};
  const columns = listed.map(({ name, label, use }) => ({ column: name, label, use }));
  const answers = columns.filter(({ column, use }) => use === "answer" && column !== own.group && !own.predictors.includes(column));
  const kind = ([key, title, about]) =>
    checkbox([html("b", {}, title), html("small", {}, about)], own.kind === key, () => choose({ kind: key }), { type: "radio", name: "kind", id: key, class: "kind" });
  const submit = () => settled().then(() => start(Object.fromEntries([...SHARED, ...OWN[chosen().kind]].map((key) => [key, chosen()[key]]))));
  const extent = rows != null && `${countNoun(rows, "row")} and ${countNoun(answers.length, "column")}.`;
  return html(
    "section",
    { class: "card stack", "aria-label": "What to fit" },
    html("fieldset", {}, html("legend", { class: "unseen" }, "Kind of model"), KINDS.map(kind)),
    own.kind === "classes" && html("div", { class: "row", "data-id": "range" }, whole("Fewest classes", "least", 1, 500), whole("Most classes", "most", 1, 500)),
    html("div", { "data-id": "folds" }, predictors(columns), design(columns), more(answers)),
    button(own.kind === "tree" ? "Find the tree" : "Fit the classes", submit, { class: "primary", id: "start" }),
    html("p", { class: "note" }, fault?.message ?? extent, button("Check the columns", () => go({ step: "columns" }), { class: "quiet" })),
  );
}
