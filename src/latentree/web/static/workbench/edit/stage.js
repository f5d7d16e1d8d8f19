// The tree's elements, and what the pointer and the keys do to them. They live in a shadow root,
// where a redraw of the page leaves them be: a large tree has thousands.

import { html, svg } from "../../dom.js";
import { beliefLayers, pictureLayers, spot } from "./shapes.js";
import { Viewport } from "./viewport.js";

const SLACK = 6; // pixels that a click may wander
const EDGE = 36; // within this of the edge, a drag scrolls
export const ZOOM = 1.3;

export class Stage {
  spots = new Map(); // by name, in reading order
  nodes = new Map();

  constructor(host) {
    this.layers = Object.fromEntries(["grounds", "shapes", "marks", "names", "figures", "beliefs", "spots"].map((own) => [own, svg("g")]));
    for (const [name, layer] of Object.entries(this.layers)) if (name !== "spots") layer.setAttribute("aria-hidden", "true");
    const sheet = svg("svg", { part: "sheet", role: "group", "text-rendering": "geometricPrecision" }, Object.values(this.layers));
    this.ghost = html("div", { part: "ghost", hidden: "" });
    host.attachShadow({ mode: "open" }).append(sheet, this.ghost);
    Object.assign(this, { host, sheet, viewport: new Viewport(host, sheet) });
    host.addEventListener("pointerdown", (event) => this.#press(event));
    host.addEventListener("pointermove", (event) => this.#move(event));
    host.addEventListener("pointerup", () => this.#release(true));
    host.addEventListener("pointercancel", () => this.#release(false));
    host.addEventListener("keydown", (event) => this.#key(event));
    host.addEventListener("touchmove", (event) => this.held?.node && event.cancelable && event.preventDefault(), { passive: false });
    // A screen reader clicks with no pointer.
    sheet.addEventListener("click", (event) => event.detail || this.#pick(this.nodes.get(event.target.dataset.name)));
  }

  /** `wanted` has `drawing`, `selected` and `found` names, `beliefs`, `onSelect` and `onMove`. */
  show(wanted) {
    const { drawing, beliefs, selected, found } = wanted;
    const before = this.wanted ?? {};
    this.wanted = wanted;
    const isNew = drawing !== before.drawing;
    if (isNew) this.#build(drawing);
    const said = JSON.stringify(beliefs);
    if (isNew || said !== this.said) this.#believe(drawing, beliefs);
    this.said = said;
    const given = Object.keys(beliefs ?? {}).filter((name) => "given" in beliefs[name] && this.spots.has(name));
    const latest = given.find((name) => !this.given?.includes(name));
    if (latest) this.viewport.revealSide(this.spots.get(latest));
    this.given = given;
    if (isNew || selected !== before.selected || String(found) !== String(before.found)) this.#mark();
    if (this.spots.has(selected) && (isNew || selected !== before.selected)) this.viewport.reveal(this.spots.get(selected));
  }

  #fill(layers) {
    for (const [name, own] of Object.entries(layers)) this.layers[name].replaceChildren(...own);
  }

  #build(drawing) {
    const focused = this.host.shadowRoot.activeElement?.dataset.name;
    this.#fill(pictureLayers(drawing));
    this.nodes = new Map(drawing.nodes.filter((node) => node.spot).map((node) => [node.name, node]));
    this.spots = new Map([...this.nodes].map(([name, node]) => [name, spot(node)]));
    this.layers.spots.replaceChildren(...this.spots.values());
    this.sheet.setAttribute("aria-label", `${drawing.picture.description}. The arrow keys move about it.`);
    if (focused) (this.spots.get(focused) ?? this.layers.spots.firstChild).focus();
  }

  #believe(drawing, beliefs) {
    const { frame, ...layers } = beliefLayers(drawing, beliefs);
    this.#fill(layers);
    this.layers.figures.style.display = beliefs ? "none" : "";
    this.viewport.show(frame);
  }

  #mark() {
    const { selected, found } = this.wanted;
    const entry = this.spots.has(selected) ? selected : this.spots.keys().next().value;
    for (const [name, element] of this.spots) {
      element.setAttribute("part", name === selected ? "spot selected" : "spot");
      element.setAttribute("aria-pressed", name === selected);
      element.setAttribute("tabindex", name === entry ? 0 : -1);
    }
    const light = (name) => {
      const frame = ["x", "y", "width", "height", "rx"].map((key) => [key, this.spots.get(name).getAttribute(key)]);
      return svg("rect", { ...Object.fromEntries(frame), part: this.nodes.get(name).is_latent ? "found ring" : "found" });
    };
    this.#fill({ marks: found.map(light) });
  }

  #pick(node) {
    this.wanted.onSelect(node ? { [node.is_latent ? "latent" : "column"]: node.name } : null);
  }

  #nodeAt({ x, y }) {
    return this.nodes.get(this.host.shadowRoot.elementFromPoint(x, y)?.dataset.name);
  }

  /** A finger scrolls, unless it starts on the selected node. */
  #press(event) {
    const room = this.host.getBoundingClientRect();
    const isOnBar = event.x > room.left + this.host.clientWidth || event.y > room.top + this.host.clientHeight;
    if (event.button || isOnBar || !event.isPrimary) return this.#release(false);
    const under = this.#nodeAt(event);
    const isFinger = event.pointerType === "touch";
    const canMove = under && this.wanted.onMove && (!isFinger || under.name === this.wanted.selected);
    this.held = { under, node: canMove && under, isFinger, at: { x: event.x, y: event.y } };
  }

  #move(event) {
    const { held } = this;
    if (!held || !event.isPrimary) return;
    if (!event.buttons) return this.#release(false);
    if (!held.hasMoved) {
      if (Math.hypot(event.x - held.at.x, event.y - held.at.y) < SLACK) return;
      held.hasMoved = true;
      this.host.setPointerCapture(event.pointerId);
      if (held.node) requestAnimationFrame(() => this.#carry(held));
    }
    if (!held.node && !held.isFinger) this.host.scrollBy(held.at.x - event.x, held.at.y - event.y);
    held.at = { x: event.x, y: event.y };
  }

  /** The latent that a node would go to, if it were let go here. A column stands for its latent. */
  #target({ node, at }) {
    const over = this.#nodeAt(at);
    const latent = over?.is_latent ? over : this.nodes.get(over?.parent);
    return latent && latent !== node && latent.name !== node.parent && latent.parent !== node.name ? latent : null;
  }

  #carry(held) {
    if (held !== this.held) return;
    const [room, { x, y }] = [this.host.getBoundingClientRect(), held.at];
    const push = (own, low, high) => (Math.max(own - high + EDGE, 0) - Math.max(low + EDGE - own, 0)) / 2;
    this.host.scrollBy(push(x, room.left, room.right), push(y, room.top, room.bottom));
    this.#aim(this.#target(held));
    const others = held.node.pouch.length > 1 ? " and its pouch" : "";
    this.ghost.textContent = `${held.node.label}${others} → ${this.aimed?.name ?? "drop it on a latent"}`;
    this.ghost.hidden = false;
    Object.assign(this.ghost.style, { left: `${x + 12}px`, top: `${y - (held.isFinger ? 56 : 34)}px` });
    requestAnimationFrame(() => this.#carry(held));
  }

  #aim(latent) {
    this.spots.get(this.aimed?.name)?.part.remove("target");
    this.spots.get(latent?.name)?.part.add("target");
    this.aimed = latent;
  }

  #release(isMeant) {
    const { held } = this;
    this.held = null;
    this.ghost.hidden = true;
    this.#aim(null);
    if (!held || !isMeant) return;
    const target = held.hasMoved && held.node && this.#target(held);
    if (target) this.wanted.onMove(held.node.name, target.name);
    else if (!held.hasMoved) this.#pick(held.under);
  }

  #key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const nodes = [...this.nodes.values()];
    const node = this.nodes.get(this.host.shadowRoot.activeElement?.dataset.name);
    const place = nodes.indexOf(node);
    const isLatent = (own) => own.is_latent;
    const visit = (own) => {
      if (!own) return;
      this.spots.get(own.name).focus({ preventScroll: true });
      this.viewport.reveal(this.spots.get(own.name));
    };
    const action = {
      ArrowDown: () => visit(nodes[place + 1]),
      ArrowUp: () => visit(nodes[place - 1]),
      ArrowRight: () => visit(nodes.slice(place + 1).find(isLatent)),
      ArrowLeft: () => visit(nodes.slice(0, place).findLast(isLatent)),
      Home: () => visit(nodes[0]),
      End: () => visit(nodes.at(-1)),
      Enter: () => this.#pick(node),
      " ": () => this.#pick(node),
      Escape: () => (this.held ? this.#release(false) : this.#pick(null)),
      "+": () => this.viewport.zoom(ZOOM),
      "=": () => this.viewport.zoom(ZOOM),
      "-": () => this.viewport.zoom(1 / ZOOM),
      0: () => this.viewport.fit(),
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }
}
