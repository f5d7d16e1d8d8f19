// Name a latent or a state where its name stands.

import { html, speak } from "../../dom.js";
import { act, bench, complain, draft, place, refresh } from "../bench.js";

const typed = new Map(); // what a box holds until the model has it, with any `refusal`
let queue = Promise.resolve(); // each name is a step from the one before
let renamed = new Map(); // latents' names that the panel does not show yet

async function save(entry, latent, state) {
  const { number, version } = draft();
  const request = { draft: number, version, latent: renamed.get(latent) ?? latent, state, name: entry.text };
  const name = await act("name", request);
  if (name === undefined) {
    entry.refusal = bench.trouble;
    return complain("");
  }
  entry.isSaved = true;
  renamed = new Map([[latent, name]]);
  speak(`Named ${entry.text}.`);
  refresh();
}

/** `state` is a place among the latent's states, or null for the latent itself. */
export function nameBox(latent, state, label) {
  const key = [place().project, draft().number, latent.place, state].join(" ");
  if (latent.version === draft().version) {
    if (typed.get(key)?.isSaved) typed.delete(key);
    renamed.clear();
  }
  const name = state === null ? latent.name : latent.states[state].name;
  const { text = name, refusal } = typed.get(key) ?? {};
  const change = (event) => {
    const entry = { text: event.target.value };
    typed.set(key, entry);
    queue = queue.then(() => save(entry, latent.name, state));
  };
  const keydown = (event) => {
    if (event.key !== "Escape") return;
    typed.delete(key);
    event.target.value = name;
    refresh();
  };
  const fault = `name-fault-${state}`;
  const box = { value: text, "data-controlled": "", dir: "auto", autocomplete: "off", "aria-label": label, title: "Type a name, and press Enter" };
  const wrong = refusal ? { "aria-invalid": "true", "aria-describedby": fault } : {};
  return html(
    "div",
    { class: "name-box", "data-id": key },
    html("input", { ...box, ...wrong, change, keydown, focus: (event) => event.target.select() }),
    refusal && html("p", { id: fault, role: "alert" }, refusal),
  );
}
