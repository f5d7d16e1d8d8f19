// The course of an interview: show a state, send one act, show the next state.

import { byId, countNoun, heading, html, redraw, single, speak } from "./dom.js";
import { overview, showPanel } from "./panel/panel.js";
import { answerAtoms } from "./questions/atoms.js";
import { pickNearer, pickOdd } from "./questions/comparisons.js";
import { groupCards } from "./questions/groups.js";
import { pickClass, pickTags } from "./questions/labels.js";
import { address, get, send, unsent } from "./server.js";
import { answersView } from "./views/answers.js";
import { columnsView } from "./views/columns.js";
import { groupView } from "./views/group.js";
import { open, reload } from "./views/views.js";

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
// Why a question is asked, where it is not simply to learn.
const PURPOSES = {
  check: "A spot check, on cards that you have not seen.",
  confirm: "Your answer here was a surprise. Once more, to rule out a slip.",
};

let state = null;
let waiting = null; // an act whose fate is not known yet
let busy = false;
let syncing = null; // the latest exchange with the server. It gives whether that went well
let isQueued = false; // an act waits for the panel to catch up
let away = null; // the refusal that says why the server cannot be reached
let accept = null; // what the main button sends

// What the panel and the views may call.
const page = {
  actSoon,
  overview,
  openGroup: (group) => open(groupView(group, page)),
  openColumns: () => open(columnsView(page)),
};

function showStatus() {
  const kept = waiting ? "Your last answer is kept in this browser. " : "No answer is lost. ";
  const trouble = !away
    ? ""
    : away.status === 403
      ? `The server has started again. ${kept}Go on at the new address that it printed.`
      : `The server is not answering. ${kept}If it has stopped, run latentree ${state?.workbench ? "open" : "steer"} again.`;
  if (byId("trouble").textContent !== trouble) byId("trouble").textContent = trouble;
  byId("main").setAttribute("aria-busy", busy);
  document.body.classList.toggle("away", Boolean(away));
  const saved = state?.questions ? `${countNoun(state.questions, "question")} answered and saved` : "";
  byId("saved").textContent = away ? "Not connected" : saved;
  // Not `disabled`, which would drop the focus.
  const possible = { accept, skip: state?.question, undo: state?.last, redo: state?.undone };
  for (const [id, can] of Object.entries(possible)) {
    byId(id).setAttribute("aria-disabled", !can || Boolean(away));
  }
}

/** A form calls this whenever it looks different. */
function present({ heading: words, hint, body, choices, label = "Accept", answers }) {
  byId("heading").textContent = words;
  const purpose = PURPOSES[state.question?.purpose];
  redraw(byId("hint"), [purpose && html("strong", {}, purpose, " "), hint]);
  byId("accept").firstChild.textContent = label;
  accept = answers?.length ? answers : null;
  redraw(byId("question"), body);
  redraw(byId("choices"), choices);
  showStatus();
}

function finished() {
  const hint = "Every question is answered or skipped. Download the result, or change an answer.";
  const body = html("div", { class: "finished", "aria-hidden": "true" }, "✓");
  present({ heading: "Nothing is left to ask", hint, body });
}

function show(next) {
  const asked = (own) => JSON.stringify([own?.questions, own?.question]);
  const isNew = asked(next) !== asked(state);
  state = next;
  document.title = `${state.file} · latentree`;
  const { item, figure, revision } = state;
  Object.assign(document.body.dataset, { item, figure, revision });
  byId("file").textContent = state.workbench ? state.file : `${state.file} · ${state.task}`;
  if (state.workbench) Object.assign(byId("back"), { href: `${address("/")}#${state.workbench}`, hidden: false });
  const last = state.undone ? `Undone: ${state.undone}` : state.last ? `Last: ${state.last}` : "";
  byId("last").textContent = byId("last").title = last;
  [byId("meter").value, byId("settled").textContent] = state.settled;
  if (isNew) {
    const form = FORMS[state.question?.kind];
    // A drag can end after its question has gone, and must not bring that back.
    const own = (look) => asked(next) === asked(state) && present(look);
    if (form) form(state.question, { present: own, tell, noun: state.noun });
    else finished();
    const isTyping = document.activeElement.matches("aside input");
    if (!isTyping && !byId("asking").hidden && heading().getBoundingClientRect().top < 60) scrollTo(0, 0);
  }
  const cards = state.question?.cards.map((card) => card.texts[0] ?? card.title).join("; ") ?? "";
  const offer = accept ? `. Enter: ${byId("accept").firstChild.textContent}` : "";
  speak(`${countNoun(state.questions, "question")} answered. ${byId("heading").textContent} ${cards}${offer}`);
  showPanel(state, page).then(reload);
}

/** Send the waiting act if there is one, and show where the interview stands. */
const sync = () => (syncing = exchange());

async function exchange() {
  let isTaken = false;
  busy = true;
  showStatus();
  try {
    if (!state) {
      show(await get("state"));
      waiting = unsent(state.interview);
      if (waiting) await deliver();
    } else if (waiting) isTaken = await deliver();
    else show(await get("state"));
    away = null;
  } catch (refusal) {
    complain(refusal);
  } finally {
    busy = false;
    showStatus();
  }
  return isTaken;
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
  return Boolean(next);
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

/**
 * Act from beside the question, where what is on show may lag behind. `deed` is called once all is
 * up to date, and gives nothing if its group has gone. Says whether the act was taken.
 */
async function actSoon(deed) {
  if (isQueued) return false;
  isQueued = true;
  try {
    do await syncing.then(() => showPanel(state, page));
    while (busy);
    const own = deed();
    if (!own) byId("notice").textContent = "That group is gone. Pick another.";
    return Boolean(own) && act({ ...own, revision: overview().revision }) && (await syncing);
  } finally {
    isQueued = false;
  }
}

const tell = (answers) => act({ kind: "tell", answers });

/** Notice when the server goes or comes back, and when another tab or process answers. */
async function watch() {
  try {
    const revision = await get("revision", {}, { signal: AbortSignal.timeout(PATIENCE) });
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
  const key = isEnter ? "a" : event.key.toLowerCase();
  const onShow = [...document.querySelectorAll(":is(.top, main > :not([hidden])) [data-key]")];
  const find = (wanted) => onShow.find((control) => control.dataset.key === wanted);
  const isDigit = /^\d$/.test(key);
  if (event.target.matches("input")) {
    const isPick = isDigit && event.target.dataset.resting && find(key);
    const isAccept = isEnter && !event.target.value && event.target.closest("#question");
    const isLeaving = isPick || key === "escape";
    if (isLeaving && event.target.isConnected) heading().focus({ preventScroll: true });
    if (!isPick && !isAccept) return;
  }
  if (isEnter && event.target.closest("button, a")) return;
  const control = find(key);
  if (!control) return isDigit && find("t")?.focus(); // a number that is no key is typed
  event.preventDefault();
  if (control.matches("input")) control.focus();
  control.click();
}

const actions = {
  accept: () => accept && tell(accept),
  skip: () => state?.question && act({ kind: "skip" }),
  undo: () => state?.last && act({ kind: "undo" }),
  redo: () => state?.undone && act({ kind: "redo" }),
  "to-question": () => open(null),
  "to-answers": () => open(answersView(page)),
  "to-groups": () => document.querySelector(".structure").scrollIntoView(),
  "to-downloads": () => byId("downloads").scrollIntoView(),
  notice: () => (byId("notice").textContent = ""),
};
for (const [id, action] of Object.entries(actions)) {
  byId(id).addEventListener("click", single(action));
}
document.addEventListener("keydown", press);
// After a click of the mouse, Enter should accept, and not press the same button again.
document.addEventListener("click", (event) => {
  if (event.detail && document.activeElement.matches(":is(.top, #asking) button")) {
    heading().focus({ preventScroll: true });
  }
});
byId("find").addEventListener("input", () => showPanel(state, page));
addEventListener("focus", watch);
await sync();
for (;;) {
  await new Promise((resolve) => setTimeout(resolve, WATCH));
  await watch();
}
