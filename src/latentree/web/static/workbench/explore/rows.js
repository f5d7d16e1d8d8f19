// The rows of the table, by their likeliest state.

import { capital, countNoun, html } from "../../dom.js";
import { view } from "../bench.js";
import { number, select } from "../controls.js";
import { caution, grid, head, note, nounOf, pager, passing, share, stateTitle, swatch, switcher, text, waiting } from "./pieces.js";

const RIVAL = 0.1; // the probability from which a row's second state is named

const local = passing({ state: null, doubtful: false, page: 0 });

function line(found, own, row) {
  const [first, second] = [...row.probabilities.keys()].sort((a, b) => row.probabilities[b] - row.probabilities[a]);
  const chance = (at) => [text(stateTitle(found, own.states[at].name)), ` (${share(row.probabilities[at])})`];
  const cells = row.cells.map((cell) => html("td", {}, cell ? text(cell) : html("span", { class: "note" }, "blank")));
  return html(
    "tr",
    {},
    html("th", { scope: "row", class: "figure" }, number(row.number)),
    cells.slice(0, own.identifiers.length),
    html("td", {}, swatch(own.states[first]), chance(first), row.probabilities[second] >= RIVAL && html("small", {}, " or ", chance(second))),
    cells.slice(own.identifiers.length),
  );
}

export function rowsTab(found, latent) {
  const [asked, set] = local(`${latent.place} ${latent.sizes.length}`);
  const own = view("state-rows", { version: found.version, latent: latent.name, ...asked }, { keep: true, quiet: true });
  if (!own) return waiting("Reading the rows…");
  if (own.refusal) return caution(own.refusal);
  const noun = nounOf(found);
  const option = (state, at) => [at, [`${stateTitle(found, state.name)} (${countNoun(own.counts[at], "row")})`, state.about].filter(Boolean).join(" · ")];
  const title = (column) => html("th", { scope: "col", title: column.question || column.name }, text(column.label));
  const heads = [head("Row", "figure"), own.identifiers.map(title), head(`Likeliest ${noun}`), own.columns.map(title)];
  return [
    html(
      "div",
      { class: "row", "data-id": "filters" },
      select(capital(noun), [[null, "All"], ...own.states.map(option)], asked.state, (state) => set({ state, page: 0 }), { class: "growing" }),
      switcher("Order", [[false, "Typical first"], [true, "Doubtful first"]], asked.doubtful, (doubtful) => set({ doubtful, page: 0 })),
    ),
    own.count ? html("div", { class: "rows" }, grid("Rows of the table", heads, html("tbody", {}, own.rows.map((row) => line(found, own, row))))) : html("p", {}, `No row has this as its likeliest ${noun}.`),
    pager(own, "Rows", (page) => set({ page })),
    note(
      `A typical row is one whose ${noun} is surest. Rows are numbered from 1, below the headings. `,
      own.weighted && "These counts are not weighted. ",
      own.unplaced > 0 && `Left out: ${countNoun(own.unplaced, "row")} with no answer that bears on this, no weight, or a missing predictor.`,
    ),
  ];
}
