// Pan and zoom. Panning is the browser's own scrolling, so wheels, keys and fingers work as anywhere.

const MAX_SCALE = 3;
const MAX_FITTED = 1.25; // a small tree is not blown up to fill the room
const LEGIBLE = 0.78; // a tree is no smaller than this, unless the person asks
const MARGIN = 12;

export class Viewport {
  frame = { left: 0, width: 1, height: 1 };
  scale = 1;
  chosen = null; // the scale that the person set, or "whole"

  constructor(host, sheet) {
    Object.assign(this, { host, sheet });
    new ResizeObserver(() => this.show(this.frame)).observe(host);
    host.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    host.addEventListener("touchmove", (event) => this.#pinch(event), { passive: false });
    host.addEventListener("touchend", () => (this.spread = 0));
  }

  /** The scales at which its width, and all of it, fit. There is always room for a scroll bar. */
  get #fits() {
    const across = Math.min((this.host.offsetWidth - 2 * MARGIN - 16) / this.frame.width, MAX_FITTED);
    return [across, Math.min(across, (this.host.offsetHeight - 2 * MARGIN) / this.frame.height)].map((own) => Math.max(own, 0.01));
  }

  show(frame) {
    this.frame = frame;
    const [across, whole] = this.#fits;
    const first = whole >= LEGIBLE ? whole : Math.max(Math.min(across, 1), LEGIBLE);
    this.scale = this.chosen === "whole" ? whole : (this.chosen ?? first);
    this.sheet.setAttribute("viewBox", `${frame.left} 0 ${frame.width} ${frame.height}`);
    this.sheet.setAttribute("width", frame.width * this.scale);
    this.sheet.setAttribute("height", frame.height * this.scale);
  }

  fit() {
    this.chosen = "whole";
    this.show(this.frame);
  }

  /** The point of the screen that is given, or else the middle, stays where it is. */
  zoom(factor, at = middleOf(this.host)) {
    const [before, old] = [this.sheet.getBoundingClientRect(), this.scale];
    this.chosen = Math.min(Math.max(old * factor, Math.min(this.#fits[1], 0.5)), MAX_SCALE);
    this.show(this.frame);
    const [after, ratio] = [this.sheet.getBoundingClientRect(), this.scale / old];
    this.host.scrollBy(after.x + (at.x - before.x) * ratio - at.x, after.y + (at.y - before.y) * ratio - at.y);
  }

  /** Bring an element into view, large enough to read. */
  reveal(element) {
    if (this.scale < 0.5) this.zoom(0.9 / this.scale);
    const [own, room] = [element.getBoundingClientRect(), this.host.getBoundingClientRect()];
    const [from, to] = [middleOf(element), middleOf(this.host)];
    const isBeside = own.left < room.left || own.right > room.left + this.host.clientWidth;
    const isBeyond = own.top < room.top || own.bottom > room.top + this.host.clientHeight;
    this.host.scrollBy(isBeside ? from.x - to.x : 0, isBeyond ? from.y - to.y : 0);
  }

  /** And the tree's edge on that side, where the figures of its neighbours stand. */
  revealSide(element) {
    const isRight = middleOf(element).x > middleOf(this.sheet).x - this.sheet.clientWidth / 8;
    this.host.scrollLeft = isRight ? this.host.scrollWidth : 0;
    this.reveal(element);
  }

  #wheel(event) {
    if (!event.ctrlKey && !event.metaKey) return; // a touchpad's pinch comes with Ctrl too
    event.preventDefault();
    this.zoom(Math.exp(-Math.max(-25, Math.min(event.deltaY, 25)) / 120), event);
  }

  #pinch(event) {
    if (event.touches.length !== 2) return;
    if (event.cancelable) event.preventDefault();
    const [a, b] = event.touches;
    const spread = Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
    if (this.spread) this.zoom(spread / this.spread, { x: (a.clientX + b.clientX) / 2, y: (a.clientY + b.clientY) / 2 });
    this.spread = spread;
  }
}

function middleOf(element) {
  const { x, y, width, height } = element.getBoundingClientRect();
  return { x: x + width / 2, y: y + height / 2 };
}
