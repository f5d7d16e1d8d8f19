// A form's choices, which are kept in the address, and the controls that change them.

import { button, html } from "../dom.js";
import { go, place } from "./bench.js";
import { field, select } from "./controls.js";

export const columnOption = ({ name, label }) => [name, label && label !== name ? `${name}: ${label}`.slice(0, 90) : name];

/** The address has, under `name`, those that differ from the `usual`. */
export function choices(name, usual) {
  function chosen() {
    try {
      return { ...usual, ...JSON.parse(place()[name]) };
    } catch {
      return usual;
    }
  }

  function choose(changes) {
    const unusual = Object.entries({ ...chosen(), ...changes }).filter(([key, own]) => JSON.stringify(own) !== JSON.stringify(usual[key]));
    go({ [name]: JSON.stringify(Object.fromEntries(unusual)) });
  }

  const pick = (label, key, options, value = chosen()[key]) => select(label, options, value, (own) => choose({ [key]: own }));

  function whole(label, key, max, min = 1) {
    const take = (text) => choose({ [key]: text === "" ? usual[key] : Math.min(max, Math.max(min, Math.round(Number(text)))) });
    return field(label, chosen()[key], take, { type: "number", min, max, placeholder: usual[key] ?? "None" });
  }

  /** A button for each of a list's items, which takes it out. */
  function chips(key, items, text = String) {
    const chip = (own, at) =>
      button(`${text(own)} ×`, () => choose({ [key]: items.toSpliced(at, 1) }), { class: "quiet chip", id: `${key} ${text(own)}`, "aria-label": `Remove ${text(own)}` });
    return items.length > 0 && html("div", { class: "chips" }, items.map(chip));
  }

  /** Any number of the `columns`. */
  function several(label, key, columns, names = chosen()[key]) {
    const free = columns.filter((own) => !names.includes(own.name)).map(columnOption);
    const add = (own) => own !== null && choose({ [key]: [...names, own] });
    return html("div", { class: "several", "data-id": key }, select(label, [[null, "Add a column…"], ...free], null, add), chips(key, names));
  }

  return { chosen, choose, pick, whole, chips, several };
}
