// Draw the report's picture of a tree, and what is believed of each node.

import { svg } from "../../dom.js";

const BAR = 52; // the length of a column's bar
const GAP = 8; // on each side of it
const MAX_LETTERS = 16; // of an answer beside it

const title = (tip) => tip && svg("title", {}, tip);

const box = ([x, y, width, height, fill, rx, outline, tip]) =>
  svg("rect", { x, y, width, height, rx, fill, stroke: outline || null, "stroke-width": 1.3 }, title(tip));

function line([[first, ...rest], stroke, width, dashed, curved, tip, fill]) {
  const d = `M${first}${curved ? "C" : " "}${rest.join(" ")}`;
  return svg("path", { d, fill, stroke, "stroke-width": width, "stroke-dasharray": dashed && "4 3" }, title(tip));
}

function label([x, y, text, size, fill, anchor, bold], more) {
  const look = { "font-size": size, fill, "text-anchor": anchor, "font-weight": bold && "bold" };
  return svg("text", { x, y: y + 0.35 * size, ...look, ...more }, text);
}

const middle = ([x, , width]) => x + width / 2;

/** Where the columns' names end, on the left and on the right. */
function outerEdges(nodes) {
  const spots = nodes.filter((node) => !node.is_latent).map((node) => node.spot);
  return [Math.min(0, ...spots.map(([x]) => x)), Math.max(0, ...spots.map(([x, , width]) => x + width))];
}

/** The figures beyond the names are a layer of their own, since beliefs take their place. */
export function pictureLayers({ picture, nodes }) {
  const edge = outerEdges(nodes)[1];
  const isFigure = ([x, y]) => x >= edge && y < picture.height - 20;
  return {
    shapes: [picture.lines.map(line), picture.boxes.map(box)].flat(),
    names: picture.labels.filter((own) => !isFigure(own)).map((own) => label(own)),
    figures: picture.labels.filter(isFigure).map((own) => label(own)),
  };
}

/** What a pointer or the focus rests on. */
export function spot(node) {
  const [x, y, width, height, , radius, , tip] = node.spot;
  const gap = node.is_latent ? 3 : 0;
  const said = node.is_latent ? `Latent ${tip}` : `Column ${node.label}, under ${node.parent}`;
  const frame = { x: x - gap, y: y - gap, width: width + 2 * gap, height: height + 2 * gap, rx: radius + gap };
  return svg("rect", { ...frame, role: "button", tabindex: -1, "aria-label": said, "data-name": node.name }, title(tip));
}

const percent = (share) => `${Math.round(100 * share)}%`;
const clipped = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const short = (number) => number.toLocaleString("en", { maximumSignificantDigits: 3 }).replace("-", "−");

function bar(x, y, width, height, shares, colour) {
  let start = x;
  return shares.map((share, place) => {
    const part = svg("rect", { x: start, y, width: share * width, height, fill: colour(place) });
    start += share * width;
    return part;
  });
}

/** The mean, or else the answer that has gained most. Of two answers it is always the second. */
function change({ labels, probabilities, prior, mean, priorMean }) {
  const gains = probabilities.map((share, place) => share - prior[place]);
  const place = gains.length === 2 ? 1 : gains.indexOf(Math.max(...gains));
  const [now, before] = mean == null ? [probabilities[place], prior[place]].map(percent) : [mean, priorMean].map(short);
  const subject = mean == null ? clipped(labels[place], MAX_LETTERS) : "mean";
  const size = Math.max(...gains.map(Math.abs));
  return { text: `${subject}: ${now}${now === before ? "" : `, from ${before}`}`, isLarge: size >= 0.1 };
}

/** Each bar has a thin one beneath it, for all the rows. */
function beliefMarks(drawing, beliefs) {
  const [left, right] = outerEdges(drawing.nodes);
  return drawing.nodes.flatMap((node) => {
    const belief = node.spot && beliefs[node.name];
    if (!belief) return [];
    const [x, top, width, height] = node.spot;
    const stateColour = (place) => drawing.state_colours[place % drawing.state_colours.length];
    if (node.is_latent) {
      const shares = belief.probabilities ?? node.states.map((state) => Number(state === belief.given));
      const ground = svg("rect", { x: x + 9, y: top + height - 2, width: width - 18, height: 8, rx: 2, fill: "#fff" });
      return [ground, ...bar(x + 10, top + height - 1, width - 20, 6, shares, stateColour)];
    }
    const y = top + height / 2;
    const [sign, edge, anchor] = middle(node.spot) > 0 ? [1, right + GAP, "start"] : [-1, left - GAP, "end"];
    if (!belief.probabilities) return [label([edge, y, `= ${clipped(String(belief.given), 26)}`, 12, "#a5450b", anchor, true])];
    const count = belief.probabilities.length;
    const ramp = drawing.answer_colours[count] ?? drawing.answer_colours.at(-1);
    const colour = (place) => ramp[Math.floor((place * ramp.length) / count)];
    const [start, { text, isLarge }] = [sign > 0 ? edge : edge - BAR, change(belief)];
    return [
      ...bar(start, y - 6, BAR, 8, belief.probabilities, colour),
      ...bar(start, y + 3, BAR, 2.5, belief.prior, colour),
      label([edge + sign * (BAR + GAP), y, text, 11, isLarge ? "#1c2733" : "#5b6876", anchor, isLarge]),
    ];
  });
}

/** The layers that depend on `beliefs`, which may be null, and the frame that has room for them. */
export function beliefLayers(drawing, beliefs) {
  const { left, width, height, backgrounds } = drawing.picture;
  if (!beliefs) return { frame: { left, width, height }, grounds: backgrounds.map(box), beliefs: [] };
  const answers = drawing.nodes.flatMap((node) => (node.is_latent ? [] : (beliefs[node.name]?.labels ?? [])));
  const letters = Math.min(MAX_LETTERS, answers.reduce((most, own) => Math.max(most, own.length), 1));
  const room = BAR + 2 * GAP + 6 * (letters + 17);
  const [first, last] = outerEdges(drawing.nodes);
  const [start, end] = [first < 0 ? first - room : left, last + room];
  const widened = (own) => {
    const [x, y, across, ...rest] = own;
    const isPouch = own[6];
    return isPouch ? own : middle(own) > 0 ? [x, y, end - x, ...rest] : [start, y, x + across - start, ...rest];
  };
  return { frame: { left: start, width: end - start, height }, grounds: backgrounds.map(widened).map(box), beliefs: beliefMarks(drawing, beliefs) };
}
