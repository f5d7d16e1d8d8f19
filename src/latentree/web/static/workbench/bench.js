// What every step shares: the project's state, the place in the page, and calls to the server.

import { get } from "../server.js";

const BUSY_POLL = 80; // milliseconds between looks at the state, while a job runs
const IDLE_POLL = 1000;
const MAX_VIEWS = 200;

/** `state` is the project's index, with its `jobs`. It is null where no project is open. */
export const bench = { state: null, trouble: "", away: "" };

let paint = () => {};
let queued = false;

export const onRedraw = (draw) => (paint = draw);

/** Draw the page again, once for all the changes made just now. */
export function refresh() {
  if (queued) return;
  queued = true;
  queueMicrotask(() => {
    queued = false;
    paint();
  });
}

export function complain(message) {
  bench.trouble = message;
  refresh();
}

/** Where the person is: `project`, `step`, `draft`, and whatever a step adds. A reload keeps it. */
export const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** Null removes a key. Another step or project is a new entry in the browser's history. */
export function go(changes, inPlace = false) {
  const before = place();
  const moved = "project" in changes && changes.project !== before.project;
  const after = Object.entries({ ...(moved ? {} : before), ...changes }).filter(([, own]) => own != null);
  const isNew = moved || ("step" in changes && changes.step !== before.step);
  history[isNew && !inPlace ? "pushState" : "replaceState"](null, "", `#${new URLSearchParams(after)}`);
  if (isNew && !inPlace) bench.trouble = "";
  arrive();
}

let project;

export function arrive() {
  if (place().project !== project) {
    project = place().project;
    bench.state = null;
    views.clear();
    latest.clear();
    poll();
  }
  refresh();
}

/** The chosen model, or else the newest, with its version's `figures`, `step`, `setup` and `parent`. */
export function draft() {
  const { drafts = [], versions } = bench.state ?? {};
  const own = drafts.find(({ number }) => String(number) === place().draft) ?? drafts.at(-1);
  return own && { ...versions[own.version], ...own };
}

/** Whether the columns have been changed since the chosen model was fitted. */
export const isStale = () => JSON.stringify(draft().setup) !== JSON.stringify(bench.state.setup);

export const route = (kind, name) => `projects/${project}/${kind}/${name}`;

export const post = (path, body = {}, query = {}) =>
  get(path, query, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

/** For `address(route("view", name), asked(request))`, which suits a picture or a download. */
export const asked = (request) => ({ request: JSON.stringify(request) });

const views = new Map();
const latest = new Map(); // by name

/**
 * A view's reply, or undefined until it has come. The page is then drawn again. A reply is kept for
 * its request, so that must name what it depends on: a version, a setup, or the revision.
 * With `keep`, the view's last reply stands in meanwhile. With `quiet`, a refusal is `{ refusal }`.
 */
export function view(name, request = {}, { keep = false, quiet = false } = {}) {
  const key = name + JSON.stringify(request);
  if (!views.has(key)) {
    const entry = { loading: true };
    views.set(key, entry);
    if (views.size > MAX_VIEWS) views.delete(views.keys().next().value);
    get(route("view", name), asked(request))
      .then((reply) => (entry.reply = reply))
      .catch((refusal) => {
        if (refusal.isAway) entry.lost = true;
        else if (quiet) entry.reply = { refusal: refusal.message };
        else bench.trouble = refusal.message;
      })
      .finally(() => {
        entry.loading = false;
        refresh();
      });
  }
  const { reply } = views.get(key);
  if (reply !== undefined) latest.set(name, reply);
  return reply ?? (keep ? latest.get(name) : undefined);
}

let sending = 0;

export const isLoading = () => sending > 0 || [...views.values()].some((own) => own.loading);

/** Its reply, once the state shows it. A refusal is shown, and gives undefined. */
export async function act(name, request, kind = "act") {
  sending += 1;
  complain("");
  try {
    return await post(route(kind, name), request);
  } catch (refusal) {
    complain(refusal.isAway ? "That was not saved, since the server is not answering." : refusal.message);
  } finally {
    await poll();
    sending -= 1;
    refresh();
  }
}

const awaited = new Map();

/** As `act`, for a job. Meanwhile it is in `running()`, and the bar at the top can stop it. */
export async function job(name, request) {
  const number = await act(name, request, "job");
  if (number === undefined) return undefined;
  const ended = await new Promise((resolve) => {
    awaited.set(number, resolve);
    settle();
  });
  if (ended.error) complain(ended.error);
  return ended.result ?? undefined;
}

/** Each has `number`, `name`, `request`, `message`, `bic`, `sketch` and `seconds`. */
export const running = (...names) =>
  (bench.state?.jobs ?? []).filter((own) => own.running && !bench.away && (!names.length || names.includes(own.name)));

export const stop = (number) => act(number, {}, "stop");

function settle() {
  for (const own of bench.state?.jobs ?? []) {
    if (own.running || !awaited.has(own.number)) continue;
    awaited.get(own.number)(own);
    awaited.delete(own.number);
  }
}

let timer;
let polls = 0;
let shown = 0; // the latest poll whose reply was taken

async function poll() {
  const [turn, own] = [++polls, project];
  try {
    const state = own ? await get(`projects/${own}/state`) : null;
    if (turn > shown && own === project) {
      shown = turn;
      const changed = bench.away || JSON.stringify(state) !== JSON.stringify(bench.state);
      if (bench.away) views.forEach((entry, key) => entry.lost && views.delete(key));
      Object.assign(bench, { state, away: "" });
      if (changed) refresh();
      settle();
    }
  } catch (refusal) {
    const gone = "The server has stopped. All is saved: run latentree open again, and use its new address.";
    bench.away = refusal.isAway ? gone : refusal.message;
    refresh();
  }
  clearTimeout(timer);
  if (project) timer = setTimeout(poll, running().length ? BUSY_POLL : IDLE_POLL);
}
