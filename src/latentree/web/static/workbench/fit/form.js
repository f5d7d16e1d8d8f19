// What to fit. The choices are kept in the address, and weights and design in the codebook.

import { button, countNoun, html } from "../../dom.js";
import { bench, go, place } from "../bench.js";
import { choices, columnOption as option } from "../choices.js";
import { codebook, pick as pickUse, settled } from "../columns/codebook.js";
import { fold, radioCard, select } from "../controls.js";

const USUAL = { kind: "tree", predictors: [], group: null, direct: [], seed: 0, effort: "normal", least: 1, most: 6, starts: 100, bootstrap: null, variances: null, covariances: null };
const SHARED = ["kind", "predictors", "group", "seed"];
const OWN = { tree: ["effort"], classes: ["least", "most", "starts", "bootstrap", "variances", "covariances", "direct"] };
const KINDS = [
  ["tree", "Latent tree", "Finds the several ways in which rows divide, and how many groups each has."],
  ["classes", "Latent classes", "One division of the rows, for each number of classes in a range."],
];
const DESIGN = [["weight", "Weights"], ["stratum", "Strata"], ["psu", "Clusters (PSU)"]];
const NONE = [null, "None"];

const { chosen, choose, pick, whole, chips, several } = choices("fit", USUAL);

function predictors(columns) {
  const own = chosen();
  const usable = columns.filter(({ use }) => ["answer", "ignore"].includes(use));
  const free = usable.filter(({ name }) => !own.predictors.includes(name));
  const count = own.predictors.length + Boolean(own.group);
  return fold(
    `Predictors and groups${count ? ` (${count})` : ""}`,
    html(
      "div",
      { class: "stack" },
      html("p", { class: "note" }, "These explain who is in which group, and do not define the groups."),
      several("Predictors", "predictors", usable.filter(({ name }) => name !== own.group)),
      pick("Groups to compare, such as years or countries", "group", [NONE, ...free.map(option)]),
    ),
    { id: "predictors" },
  );
}

function design(columns) {
  const holder = (role) => columns.find(({ use }) => use === role)?.name ?? null;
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
    chips("direct", chosen().direct, (pair) => pair.join(" with ")),
  ];
}

function more(answers) {
  const auto = [null, "Choose for me"];
  const own =
    chosen().kind === "tree"
      ? pick("Effort", "effort", [["quick", "Quick"], ["normal", "Normal"], ["thorough", "Thorough"]])
      : [
          html("div", { class: "row" }, whole("Random starts", "starts", 100_000), whole("Bootstrap test's draws", "bootstrap", 10_000)),
          pick("Variances of measurements", "variances", [auto, ["equal", "Equal in all classes"], ["varying", "Varying"]]),
          pick("Covariances of measurements", "covariances", [auto, ["zero", "Zero"], ["equal", "Equal in all classes"], ["varying", "Varying"]]),
          direct(answers),
        ];
  return fold("More", html("div", { class: "stack" }, own, whole("Seed", "seed", 2 ** 31 - 1, 0)));
}

/** A project that is opened again has its last fit's choices. Else a predictor would join the answers. */
function recall() {
  const last = bench.state.pending.at(-1) ?? bench.state.versions.findLast(({ parent }) => parent === null);
  choose(Object.fromEntries(Object.entries(last?.step ?? {}).filter(([key, own]) => key in USUAL && own !== null)));
}

export function form(start) {
  if (!place().fit) recall();
  const own = chosen();
  const { columns = [], rows, fault } = codebook() ?? {};
  const answers = columns.filter(({ name, use }) => use === "answer" && name !== own.group && !own.predictors.includes(name));
  const kind = ([key, title, about]) => radioCard("kind", key, title, about, own.kind === key, () => choose({ kind: key }));
  const submit = () => settled().then(() => start(Object.fromEntries([...SHARED, ...OWN[chosen().kind]].map((key) => [key, chosen()[key]]))));
  const extent = rows != null && `${countNoun(rows, "row")} and ${countNoun(answers.length, "column")}.`;
  return html(
    "section",
    { class: "card stack", "aria-label": "What to fit" },
    html("fieldset", {}, html("legend", { class: "unseen" }, "Kind of model"), KINDS.map(kind)),
    own.kind === "classes" && html("div", { class: "row", "data-id": "range" }, whole("Fewest classes", "least", 500), whole("Most classes", "most", 500)),
    html("div", { "data-id": "folds" }, predictors(columns), design(columns), more(answers)),
    button(own.kind === "tree" ? "Find the tree" : "Fit the classes", submit, { class: "primary", id: "start" }),
    html("p", { class: "note" }, fault?.message ?? extent, button("Check the columns", () => go({ step: "columns" }), { class: "quiet" })),
  );
}
