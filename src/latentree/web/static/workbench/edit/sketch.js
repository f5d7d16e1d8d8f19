// A search's tree so far, as a ring of columns round its latents.

import { countNoun, svg } from "../../dom.js";

const RADIUS = 150;
const MAX_NAMED = 110; // columns; more would overlap
const MAX_LETTERS = 16;

/** Each node's children, from the latent that is nearest to all the others. */
function centred(parent, columns) {
  const around = new Map(Object.keys(parent).map((node) => [Number(node), []]));
  for (const [node, above] of Object.entries(parent)) {
    if (above < 0) continue;
    around.get(Number(node)).push(above);
    around.get(above).push(Number(node));
  }
  const walk = (start) => {
    const from = new Map([[start, -1]]);
    for (const node of from.keys()) for (const next of around.get(node)) if (!from.has(next)) from.set(next, node);
    return from;
  };
  const last = (from) => [...from.keys()].at(-1);
  const from = walk(last(walk(0)));
  const longest = [last(from)];
  while (from.get(longest.at(-1)) >= 0) longest.push(from.get(longest.at(-1)));
  const latents = longest.filter((node) => node >= columns);
  const above = walk(latents[latents.length >> 1]);
  return { above, below: (node) => around.get(node).filter((own) => own !== above.get(node)) };
}

/** Branches go by their first columns, so that one step of a search moves few of them. */
function layOut({ columns, parent }) {
  const { above, below } = centred(parent, columns.length);
  const order = [...above.keys()];
  const facts = new Map();
  for (const node of order.toReversed()) {
    const own = below(node).map((child) => facts.get(child));
    const size = own.reduce((sum, child) => sum + child.size, 0) || 1;
    facts.set(node, { first: Math.min(node, ...own.map((child) => child.first)), size, height: Math.max(0, ...own.map((child) => child.height + 1)) });
  }
  Object.assign(facts.get(order[0]), { start: 0, radius: 0 });
  for (const node of order) {
    const own = facts.get(node);
    const angle = (2 * Math.PI * (own.start + own.size / 2)) / columns.length - Math.PI / 2;
    Object.assign(own, { angle, x: own.radius * Math.cos(angle), y: own.radius * Math.sin(angle), above: facts.get(above.get(node)) });
    let { start } = own;
    for (const child of below(node).map((each) => facts.get(each)).sort((a, b) => a.first - b.first)) {
      Object.assign(child, { start, radius: own.radius + (RADIUS - own.radius) / (child.height + 1) });
      start += child.size;
    }
  }
  return facts;
}

function columnName(name, { angle, x, y }, size) {
  const isLeft = x < 0;
  const turn = (angle * 180) / Math.PI + 180 * isLeft;
  const text = name.length > MAX_LETTERS ? `${name.slice(0, MAX_LETTERS - 1)}…` : name;
  const place = { transform: `translate(${x} ${y}) rotate(${turn})`, x: isLeft ? -5 : 5, y: 0.35 * size };
  return svg("text", { ...place, "font-size": size, "text-anchor": isLeft ? "end" : "start" }, text);
}

/** `sketch` has `columns`, and by node its `parent` and a latent's `states`. Columns are the first nodes. */
export function sketchTree(sketch) {
  if (!sketch) return null;
  const { columns, states } = sketch;
  const places = [...layOut(sketch)];
  const [leaves, latents] = [places.filter(([node]) => node < columns.length), places.filter(([node]) => node >= columns.length)];
  const edges = (own) => own.filter(([, { above }]) => above).map(([, { x, y, above }]) => `M${above.x} ${above.y}L${x} ${y}`).join("");
  const size = Math.min(12, (6 * RADIUS) / columns.length);
  const dot = Math.max(2, Math.min(11, 38 / Math.sqrt(latents.length)));
  const letters = columns.length > MAX_NAMED ? 0 : Math.min(MAX_LETTERS, Math.max(...columns.map((own) => own.length)));
  const reach = RADIUS + 8 + 0.55 * size * letters;
  const said = `The tree so far: ${countNoun(latents.length, "latent")} over ${countNoun(columns.length, "column")}`;
  return svg(
    "svg",
    { class: "tree-sketch", role: "img", "aria-label": said, viewBox: `${-reach} ${-reach} ${2 * reach} ${2 * reach}` },
    svg("path", { class: "to-columns", d: edges(leaves), "stroke-width": columns.length > MAX_NAMED ? 0.4 : 1.2 }),
    svg("path", { class: "to-latents", d: edges(latents), "stroke-width": dot / 4 }),
    svg("g", {}, columns.length <= MAX_NAMED && leaves.map(([node, own]) => columnName(columns[node], own, size))),
    svg(
      "g",
      { class: "latents", "font-size": 1.1 * dot },
      latents.map(([node, { x, y }]) => [svg("circle", { cx: x, cy: y, r: dot }), dot > 5 && svg("text", { x, y: y + 0.38 * dot }, states[node])]),
    ),
  );
}
