// A latent's states and profiles, and a column in each state.

import { button, capital, html } from "../../dom.js";
import { refresh, view } from "../bench.js";
import { fold, percent, table } from "../controls.js";
import { nameBox } from "./naming.js";
import { bar, caution, columnLink, consent, follow, grid, head, heat, later, latentLink, listed, note, notices, nounOf, nounsOf } from "./pieces.js";
import { pager, part, passing, picture, share, stateHead, stateKey, stateTitle, swatch, switcher, text, waiting } from "./pieces.js";

const SURE = 0.8; // of the rows rightly assigned. Below this, the likeliest state is a poor guide

const local = passing({ page: 0 });
let asTable = false;

function states(found, own) {
  const mark = (one) => html("li", {}, columnLink(one), one.label.endsWith("?") ? " " : ": ", html("b", {}, text(one.answer)), ` (${one.figure})`);
  const state = (one, at) =>
    html(
      "li",
      {},
      html("div", { class: "state-name" }, swatch(one), nameBox(own, at, `Name of ${nounOf(found)} ${at + 1}`)),
      html(
        "div",
        { class: "state-size" },
        html("b", {}, share(one.size)),
        bar(one.size, one.colour),
        html("small", { title: "95% interval" }, one.low != null && `${percent(one.low)} to ${percent(one.high)}`),
      ),
      html("ul", { class: "marks" }, one.marks.map(mark)),
    );
  const about = `Each with its share of the rows, and what marks it. Type over a ${nounOf(found)}’s name to give it your own.`;
  return part(capital(nounsOf(found)), about, html("ol", { class: "states" }, own.states.map(state)));
}

function figures(found, states, columns, titled = true) {
  const line = (own) => {
    const cell = (figure, at) =>
      html("td", { class: `figure ${own.shares && at < states.length ? heat(own.shares[at]) : ""}` }, figure, own.errors[at] && html("small", {}, ` (${own.errors[at]})`));
    return html("tr", {}, html("th", { scope: "row" }, text(own.title)), own.texts.slice(0, states.length ? Infinity : 1).map(cell));
  };
  const title = (own) => html("tr", { class: "group" }, html("th", { scope: "rowgroup", colspan: states.length + 2 }, columnLink(own)));
  const body = (own) => html("tbody", {}, titled && title(own), own.lines.map(line));
  return grid(`Figures by ${nounOf(found)}`, [head("Answer"), states.map((_, at) => stateHead(found, states, at)), head("All rows", "figure")], columns.map(body));
}

const chart = (own) => html("figure", { "data-id": own.name }, html("figcaption", {}, columnLink(own), own.remark), picture(own.chart));

const together = (found, own) =>
  own.together.map((columns) => html("p", {}, listed(columns.map(columnLink)), ` go together even within a ${nounOf(found)}.`));

function assignment(found, own, placed) {
  if (!placed) return waiting("Reading the rows…");
  if (placed.refusal) return caution(placed.refusal);
  if (placed.means.length !== own.states.length) return null;
  const noun = nounOf(found);
  const line = (one, at) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, text(stateTitle(found, one.name))),
      html("td", { class: "figure" }, share(placed.shares[at])),
      placed.means[at].map((mean) => html("td", { class: `figure ${heat(mean)}` }, share(mean))),
    );
  const heads = [head("Assigned to"), head("Rows", "figure"), own.states.map((_, at) => stateHead(found, own.states, at))];
  return [
    html(
      "p",
      {},
      `Put in their likeliest ${noun}, about `,
      html("b", {}, share(placed.right)),
      " of the rows are put rightly. ",
      placed.right < SURE && `That is not very sure, so treat any one row’s ${noun} with care.`,
    ),
    grid("Classification", heads, html("tbody", {}, own.states.map(line))),
    note(`Each line shows how likely, on average, the rows assigned there are to belong to each ${noun}.`),
    html("p", {}, button("See the rows", () => follow({ tab: "rows" }), { id: "see-rows" })),
  ];
}

function predictors(found, own, request) {
  const reply = later("predictor-effects", request);
  if (!reply) return waiting("Working out their effects…");
  if (reply.refusal) return caution(reply.refusal);
  const noun = nounOf(found);
  const heads = ["Term", capital(noun), ...["Odds ratio", "95% interval", "p"].map((title) => [title, "figure"])];
  const line = ([term, state, odds, low, high, p]) => ({ cells: [text(term), text(state), odds, `${low} to ${high}`, p] });
  const verdict = ({ differs, p }) =>
    differs === null ? " has no test here." : differs ? ` changes the chances of each ${noun} (${p}).` : ` has no more effect than chance would explain (${p}).`;
  const block = (one) =>
    html(
      "div",
      { "data-id": one.name },
      html("p", {}, html("b", {}, text(one.label)), verdict(one)),
      one.chart && picture(one.chart),
      fold(`Odds against ${stateTitle(found, own.states[0].name)}`, table(`Odds ratios of ${one.label}`, heads, one.terms.map(line)), { id: `odds ${one.name}` }),
    );
  return [html("div", { class: "charts" }, reply.predictors.map(block)), notices(reply.notices)];
}

function plotWidth(found) {
  const room = innerWidth <= 900 ? innerWidth - 60 : found.isClasses ? innerWidth - 450 : 0.42 * innerWidth - 50;
  return Math.max(400, Math.min(1000, 40 * Math.floor(room / 40)));
}

export function latentTab(found, latent) {
  const [{ page }, set] = local(`${latent.place}`);
  const about = { version: found.version, latent: latent.name };
  const request = { ...about, page, width: plotWidth(found) };
  const quick = view("profiles", request, { keep: true });
  if (!quick) return null;
  const [noun, divides] = [nounOf(found), quick.states.length > 1];
  const placed = latent.sizes.length > 1 && view("assignment", about, { quiet: true });
  const asking = consent(found, "Work out standard errors");
  const full = !asking && later("profiles", { ...request, errors: true });
  const own = full?.states ? full : quick;
  const show = (value) => refresh((asTable = value));
  const order = own.borrows ? "It has no columns of its own: it ties other latents together. These tell most of it." : divides && "The most telling come first.";
  return [
    !found.isClasses &&
      html(
        "header",
        { class: "latent-name", "data-id": "latent" },
        html("h2", { class: "unseen" }, own.name),
        nameBox(own, null, "Name of the latent"),
        note(divides ? ["A latent", own.about && [" about ", text(own.about)], `, with ${nounsOf(found, own.states.length)}.`] : "It has one state, so it makes no groups. It holds columns that the model treats as unrelated to the rest."),
      ),
    divides && states(found, own),
    own.plot && part("Profiles", `A line for each ${noun}${own.plotted < own.count ? `, on ${own.plotted} of its ${own.count} columns` : ""}.`, html("figure", {}, picture(own.plot))),
    part(
      divides ? `Columns in each ${noun}` : "Its columns",
      order,
      switcher("Show as", [[false, "Charts"], [true, "Table"]], asTable, show),
      asTable ? figures(found, own.states, own.columns) : html("div", { class: "charts" }, own.columns.map(chart)),
      asTable && (asking ?? (!full ? waiting("Working out standard errors…") : full.refusal ? caution(full.refusal) : note("Standard errors are in brackets. A share at 0% or 100% has none."))),
      pager(own, "Columns", (to) => set({ page: to })),
      notices(own.notices),
    ),
    own.together.length > 0 && part("Columns that go together", placed?.scatters?.length > 0 && `An ellipse holds 95% of a ${noun}, and a dot is the mean of some neighbouring rows.`, together(found, own), html("div", { class: "charts" }, placed?.scatters?.map(picture))),
    divides && part("How surely rows are assigned", "", assignment(found, own, placed)),
    latent.sizes.length > 1 && found.hasPredictors && part("Predictors", `Each ${noun}’s size, were every row to have that value.`, predictors(found, own, about)),
    own.links.length > 0 &&
      part("Linked latents", "More bits mean a stronger link.", html("p", {}, listed(own.links.map(({ name, bits }) => [latentLink(name), ` (${bits} bits)`]), Infinity))),
  ];
}

export function columnTab(found, column) {
  const own = view("column-profile", { version: found.version, column }, { keep: true });
  if (!own) return null;
  const { latent } = own;
  const divides = latent.states.length > 1;
  const whose = found.isClasses ? `It tells ${own.bits} bits of a row’s class.` : ["It hangs on the latent ", html("b", {}, latentLink(latent.name)), `, and tells ${own.bits} bits of it.`];
  return [
    html("header", { "data-id": "column" }, html("h2", {}, text(own.label)), note(text([own.name !== own.label && own.name, own.question, `taken as ${own.family}`].filter(Boolean).join(" · ")))),
    html("p", {}, divides ? whose : own.together.length ? "" : "The model treats it as unrelated to the other columns."),
    together(found, own),
    part(divides ? `In each ${nounOf(found)}` : "Among all rows", own.remark.trim(), picture(own.chart), divides && stateKey(found, latent.states), figures(found, divides ? latent.states : [], [own], false)),
    html("p", {}, button("Set an answer to it", () => follow({ tab: "answers" }), { id: "set" })),
  ];
}
