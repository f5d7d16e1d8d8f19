// The course of an interview: show a state, send one act, show the next state.

import { answerAtoms } from "./atoms.js";
import { pickNearer, pickOdd } from "./comparisons.js";
import { byId, countNoun, html, redraw, single, speak } from "./dom.js";
import { groupCards } from "./groups.js";
import { pickClass, pickTags } from "./labels.js";
import { showPanel } from "./panel.js";
import { get, send, unsent } from "./server.js";

const WATCH = 1500; // milliseconds between looks at the server
const PATIENCE = 8000;
// By the kind of question.
const FORMS = {
  groups: groupCards,
  classes: pickClass,
  tags: pickTags,
  odd: pickOdd,
  nearer: pickNearer,
  atoms: answerAtoms,
};

let state = null;
let waiting = null; // an act whose fate is not known yet
let busy = false;
let away = null; // the refusal that says why the server cannot be reached
let accept = null; // what the main button sends

function showStatus() {
  const kept = waiting ? "Your last answer is kept in this browser. " : "No answer is lost. ";
  const trouble = !away
    ? ""
    : away.status === 403
      ? `The server has started again. ${kept}Go on at the new address that it printed.`
      : `The server is not answering. ${kept}If it has stopped, run latentree steer again.`;
  if (byId("trouble").textContent !== trouble) byId("trouble").textContent = trouble;
  byId("main").setAttribute("aria-busy", busy);
  document.body.classList.toggle("away", Boolean(away));
  const saved = state?.answers ? `${countNoun(state.answers, "answer")} saved` : "";
  byId("saved").textContent = away ? "Not connected" : saved;
  // Not `disabled`, which would drop the focus.
  const possible = { accept, skip: state?.question, undo: state?.last };
  for (const [id, can] of Object.entries(possible)) {
    byId(id).setAttribute("aria-disabled", !can || Boolean(away));
  }
}

/** A form calls this whenever it looks different. */
function present({ heading, hint, body, choices, label = "Accept", answers }) {
  byId("heading").textContent = heading;
  byId("hint").textContent = hint;
  byId("accept").firstChild.textContent = label;
  accept = answers?.length ? answers : null;
  redraw(byId("question"), body);
  redraw(byId("choices"), choices);
  showStatus();
}

function finished() {
  const hint = "Every question is answered or skipped. Download the result, or undo an answer.";
  const body = html("div", { class: "finished", "aria-hidden": "true" }, "✓");
  present({ heading: "Nothing is left to ask", hint, body });
}

function show(next) {
  const asked = (own) => JSON.stringify([own?.answers, own?.question]);
  const isNew = asked(next) !== asked(state);
  state = next;
  document.title = `${state.file} · latentree`;
  const { item, figure, revision } = state;
  Object.assign(document.body.dataset, { item, figure, revision });
  byId("file").textContent = state.file;
  byId("task").textContent = state.task;
  byId("last").textContent = state.last ? `Last: ${state.last}` : "";
  [byId("meter").value, byId("settled").textContent] = state.settled;
  if (isNew) {
    const form = FORMS[state.question?.kind];
    // A drag can end after its question has gone, and must not bring that back.
    const own = (look) => asked(next) === asked(state) && present(look);
    if (form) form(state.question, { present: own, tell, noun: state.noun });
    else finished();
    if (byId("heading").getBoundingClientRect().top < 0) scrollTo(0, 0);
  }
  const cards = state.question?.cards.map((card) => card.texts[0] ?? card.title).join("; ") ?? "";
  const offer = accept ? `. Enter: ${byId("accept").firstChild.textContent}` : "";
  speak(`${countNoun(state.answers, "answer")}. ${byId("heading").textContent} ${cards}${offer}`);
  showPanel(state, act);
}

/** Send the waiting act if there is one, and show where the interview stands. */
async function sync() {
  busy = true;
  showStatus();
  try {
    if (!state) {
      show(await get("state"));
      waiting = unsent(state.interview);
      if (waiting) await deliver();
    } else if (waiting) await deliver();
    else show(await get("state"));
    away = null;
  } catch (refusal) {
    complain(refusal);
  } finally {
    busy = false;
    showStatus();
  }
}

async function deliver() {
  let next;
  try {
    next = await send(waiting);
  } catch (refusal) {
    if (refusal.isAway) throw refusal;
    complain(refusal);
  }
  waiting = null;
  show(next ?? (await get("state")));
}

function complain(refusal) {
  if (refusal.isAway) away = refusal;
  else byId("notice").textContent = refusal.message;
}

/** Says whether it could be sent. */
function act(deed) {
  if (busy || away || !state) return false;
  byId("notice").textContent = "";
  waiting = { interview: state.interview, revision: state.revision, ...deed };
  sync();
  return true;
}

const tell = (answers) => act({ kind: "tell", answers });

/** Notice when the server goes or comes back, and when another tab or process answers. */
async function watch() {
  try {
    const revision = await get("revision", { signal: AbortSignal.timeout(PATIENCE) });
    if (!busy && (away || !state || revision > state.revision)) await sync();
  } catch (refusal) {
    complain(refusal);
    showStatus();
  }
}

function press(event) {
  const isEnter = event.key === "Enter";
  if (event.repeat && isEnter) event.preventDefault(); // a held key would answer unread questions
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input")) {
    if (event.key === "Escape") byId("heading").focus({ preventScroll: true });
    if (!isEnter || event.target.value || !event.target.closest("main")) return;
  }
  if (isEnter && event.target.closest("button, a")) return;
  const key = isEnter ? "a" : event.key.toLowerCase();
  const control = [...document.querySelectorAll("[data-key]")].find((c) => c.dataset.key === key);
  if (!control) return;
  event.preventDefault();
  if (control.matches("input")) control.focus();
  else control.click();
}

const actions = {
  accept: () => accept && tell(accept),
  skip: () => state?.question && act({ kind: "skip" }),
  undo: () => state?.last && act({ kind: "undo" }),
};
for (const [id, action] of Object.entries(actions)) {
  byId(id).addEventListener("click", single(action));
}
document.addEventListener("keydown", press);
// After a click of the mouse, Enter should accept, and not press the same button again.
byId("main").addEventListener("click", (event) => {
  if (event.detail && document.activeElement.matches("button")) {
    byId("heading").focus({ preventScroll: true });
  }
});
addEventListener("focus", watch);
await sync();
for (;;) {
  await new Promise((resolve) => setTimeout(resolve, WATCH));
  await watch();
}
