// The codebook as the server last gave it, the chosen columns, and changes on their way to it.

import { speak } from "../../dom.js";
import { act, bench, go, place, refresh, view } from "../bench.js";

export const USES = [["answer", "In the model"], ["ignore", "Left out"], ["id", "Identifier"], ["weight", "Weights"], ["stratum", "Strata"], ["psu", "Clusters (PSUs)"]];
export const SCALES = [["", "Automatic"], ["nominal", "Nominal"], ["ordinal", "Ordinal"], ["continuous", "Measurement"], ["count", "Count"]];
export const ROLES = ["weight", "stratum", "psu"]; // each of one column at most
const KEY_PAUSE = 700; // milliseconds. Arrow keys pass through options that are not meant

let local;

/** What lasts until another project is opened. */
export function own() {
  if (local?.project !== place().project) {
    local = { project: place().project, chosen: new Set(), search: "", filter: "all", only: null, page: 0, ticked: new Set(), expected: [] };
  }
  return local;
}

export function set(changes) {
  Object.assign(own(), changes);
  refresh();
}

export const choose = (names) => set({ chosen: new Set(names), ticked: new Set(), moving: null });

/** Only these columns in the table, and all of them chosen. */
export function show(names) {
  choose(names);
  set({ only: new Set(names), search: "", filter: "all", page: 0 });
  go({ step: "columns", reading: null });
}

let queue = Promise.resolve();
let queued = 0;
let paused; // a change by keyboard that has not been sent

/** With the uses and scales that have been asked for, though the server has yet to say so. */
export function codebook() {
  const asked = { setup: bench.state.setup };
  const isFresh = !queued && !paused && view("columns", asked) !== undefined;
  if (isFresh) own().expected = [];
  const book = view("columns", asked, { keep: true });
  const after = (column, { names, fields }) => {
    if (names.has(column.name)) return { ...column, ...fields };
    return ROLES.includes(fields.use) && column.use === fields.use ? { ...column, use: "ignore" } : column;
  };
  const expected = (column) => own().expected.reduce(after, column);
  return book && { ...book, isFresh, columns: own().expected.length ? book.columns.map(expected) : book.columns };
}

/** One at a time, so that each starts from the setup that the last one left. */
export function send(name, request = () => ({}), said = "Saved.") {
  sendPaused();
  const { project } = own();
  queued += 1;
  queue = queue.then(async () => {
    const reply = project === place().project ? await act(name, { setup: bench.state.setup, ...request() }) : undefined;
    queued -= 1;
    if (reply) speak(said);
    refresh();
    return reply;
  });
  return queue;
}

export const edit = (columns, changes) => send("edit-columns", () => ({ columns, ...changes }));

export const reread = (changes) => send("read-table", () => ({ reading: { ...bench.state.setup.reading, ...changes } }));

function sendPaused() {
  if (!paused) return;
  const { timer, columns, fields } = paused;
  clearTimeout(timer);
  paused = undefined;
  edit(columns, fields);
}

let isByKey = false;

addEventListener("keydown", () => (isByKey = true), true);
addEventListener("pointerdown", () => (isByKey = false), true);
addEventListener("focusout", sendPaused);

/** As `edit`, for a `<select>`, which shows its new value at once. */
export function pick(columns, fields) {
  own().expected.push({ names: new Set(columns), fields });
  clearTimeout(paused?.timer);
  paused = { columns, fields, timer: setTimeout(sendPaused, KEY_PAUSE) };
  if (!isByKey) sendPaused();
  refresh();
}

/** Once every change has been saved or refused. */
export function settled() {
  sendPaused();
  return queue;
}

/** The answers to some of the book's columns, taken together. */
export function answersTo(book, names, options) {
  const wanted = new Set(names);
  const places = book.columns.flatMap(({ name }, place) => (wanted.has(name) ? [place] : []));
  return view("column-answers", { setup: book.setup, places }, options);
}
