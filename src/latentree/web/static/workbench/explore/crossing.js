// Cross a latent with any column of the table.

import { button, capital, html } from "../../dom.js";
import { go, place, view } from "../bench.js";
import { number } from "../controls.js";
import { caution, grid, head, heat, later, note, notices, nounOf, nounsOf, passing, picture } from "./pieces.js";
import { stateHead, stateKey, stateTitle, switcher, text, waiting } from "./pieces.js";

const local = passing({ as_categories: null });

function chooser({ outside, inside }, chosen) {
  const option = ({ name, label }) => html("option", { value: name, selected: name === chosen && "" }, label.includes(name) ? label : `${label} (${name})`);
  const group = (label, columns) => columns.length > 0 && html("optgroup", { label }, columns.map(option));
  const list = html(
    "select",
    { change: (event) => go({ cross: event.target.value || null }) },
    html("option", { value: "", selected: !chosen && "" }, "Choose a column"),
    group("Not among the model’s answers", outside),
    group("In the model", inside),
  );
  return html("label", { class: "control whole", "data-id": "column" }, html("span", {}, "Cross with"), list);
}

/** The mean, or else the answer that differs most, among those with a clear difference if any has one. */
function tellingLine(lines) {
  const clear = lines.filter(({ above }) => above.some(Boolean));
  const among = clear.length ? clear : lines;
  return among.find(({ shares }) => !shares) ?? among.findLast(({ gap }) => among.every((other) => other.gap < gap + 1e-9));
}

function verdict(found, own, block) {
  const [name, nouns] = [html("b", {}, text(block.label)), nounsOf(found)];
  const line = tellingLine(block.lines);
  const at = (state) => [line.texts[state], " in ", text(stateTitle(found, own.states[state].name))];
  const span = [line.shares ? ["The share with “", text(line.title), "”"] : "Its mean", " runs from ", at(line.lowest), " to ", at(line.highest), "."];
  if (block.defines) return [name, ` helps to tell these ${nouns} apart, so a test of whether they differ in it would say nothing. `, span];
  if (block.differs === null) return ["There is no test of ", name, " here. ", span];
  if (block.differs) return [name, ` differs between the ${nouns} (${block.p}). `, span];
  return [name, ` differs between the ${nouns} by no more than chance would explain (${block.p}).`];
}

function figures(found, own, block) {
  const line = (one) => {
    const cell = (figure, at) =>
      html(
        "td",
        { class: `figure ${one.shares && at < own.states.length ? heat(one.shares[at]) : ""}`, title: one.ranges[at] ? `95% interval: ${one.ranges[at]}` : null },
        figure,
        one.above[at] && html("b", { class: "letters" }, ` ${one.above[at]}`),
      );
    return html("tr", {}, html("th", { scope: "row" }, text(one.title)), one.texts.map(cell));
  };
  const base = html("tr", { class: "base" }, html("th", { scope: "row" }, "Respondents"), block.bases.map((count) => html("td", { class: "figure" }, number(count))));
  const heads = [head("Answer"), own.states.map((_, at) => stateHead(found, own.states, at, ` (${block.letters[at]})`)), head("All rows", "figure")];
  return grid(`${block.label} by ${nounOf(found)}`, heads, html("tbody", {}, block.lines.map(line), base));
}

function means(found, own, block) {
  const mean = block.lines.at(-1);
  const line = (state, at) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, text(stateTitle(found, state.name)), ` (${block.letters[at]})`),
      html("td", { "aria-hidden": "true" }, picture(block.intervals[at])),
      html("td", { class: "figure" }, mean.texts[at], html("b", { class: "letters" }, ` ${mean.above[at]}`)),
      html("td", { class: "figure" }, mean.ranges[at]),
      html("td", { class: "figure" }, number(block.bases[at])),
    );
  const heads = [html("th", { scope: "col", colspan: 2 }, capital(nounOf(found))), ["Mean", "95% interval", "Rows"].map((title) => head(title, "figure"))];
  const all = [mean.texts.at(-1), "", number(block.bases.at(-1))].map((figure) => html("td", { class: "figure" }, figure));
  const total = html("tr", { class: "base" }, html("th", { scope: "row", colspan: 2 }, "All rows"), all);
  return grid(`Means of ${block.label}`, heads, html("tbody", {}, own.states.map(line), total));
}

function method(found, own) {
  const noun = nounOf(found);
  const allowed = [own.weighted && "the weights", own.design && "the sampling design"].filter(Boolean).join(" and ");
  return note(
    `A letter names a ${noun} that the figure is significantly above, at 5%. `,
    own.blocks.every((block) => block.defines)
      ? "These are the model’s own estimates."
      : `Some rows would be put in the wrong ${noun}, so the figures are corrected by the three-step method (BCH). They are not those of a plain cross-table.`,
    allowed && ` They allow for ${allowed}.`,
  );
}

export function crossTab(found, latent) {
  const about = { version: found.version, latent: latent.name };
  const choices = view("cross-choices", { version: found.version }, { keep: true });
  if (!choices) return waiting("Reading the rows…");
  const column = [...choices.outside, ...choices.inside].find(({ name }) => name === place().cross)?.name;
  const [{ as_categories }, set] = local(column);
  if (!column) {
    if (!found.isLarge) later("prepare-cross", about);
    const more = !choices.outside.length && " Every column is in this model. To keep one out of the next, such as age, change its use under Columns.";
    return [chooser(choices), html("p", {}, `See whether the ${nounsOf(found)} differ in any column of your table. You can also click a column in the tree.`, more)];
  }
  const own = later("cross", { ...about, column, as_categories });
  if (!own) return [chooser(choices, column), waiting("Working out the figures and their tests…")];
  if (own.refusal) {
    const canRetry = as_categories === null && choices.outside.some(({ name }) => name === column);
    const retry = canRetry && button("Try each different answer as a category", () => set({ as_categories: true }));
    return [chooser(choices, column), caution("There is nothing to show. ", own.refusal), retry || (as_categories !== null && button("Go back", () => set({ as_categories: null })))];
  }
  const block = (one) =>
    html("section", { "data-id": one.name }, html("p", { class: "verdict", role: "status" }, verdict(found, own, one)), one.chart ? [picture(one.chart), figures(found, own, one)] : means(found, own, one));
  return [
    chooser(choices, column),
    own.asCategories !== null && switcher("Take its numbers as", [[true, "As categories"], [false, "As a number"]], own.asCategories, (value) => set({ as_categories: value })),
    own.blocks.map(block),
    notices(own.notices),
    own.blocks.length > 0 && [stateKey(found, own.states), method(found, own)],
  ];
}
