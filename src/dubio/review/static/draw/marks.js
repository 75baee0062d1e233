// Axes, lines and scale bars, which several kinds of sample share.

export const FAINT = "#a9b4c0";
export const GRID = "rgb(255 255 255 / 0.09)";
export const TRACE = "#7fd6ff";

/** The least of 1, 2 and 5 times a power of ten that is no less than a value. */
export function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least * (1 - 1e-9));
}

/** The multiples of a round step between two values, at least `least` apart. */
export function ticks(low, high, least) {
  const step = roundStep(least);
  const first = Math.ceil(low / step - 1e-9);
  return Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 }, (_, index) => (first + index) * step);
}

export const figure = (value) => (value + 0).toLocaleString("en", { maximumSignificantDigits: 7 }).replace("-", "−");

export function text(context, words, x, y, align = "center", colour = FAINT) {
  Object.assign(context, { fillStyle: colour, textAlign: align, textBaseline: "middle" });
  context.fillText(words, x, y);
}

export function rule(context, colour, x, y, width, height) {
  context.fillStyle = colour;
  context.fillRect(Math.round(x), Math.round(y), width, height);
}

export function clipped(context, { left, top, width, height }, draw) {
  context.save();
  context.beginPath();
  context.rect(left, top, width, height);
  context.clip();
  draw();
  context.restore();
}

/** Grid lines and numbers for content that runs from 0 to `extent` across its box. */
export function timeAxis(context, area, box, extent, unit) {
  const perPixel = extent / box.width;
  const start = (area.left - box.left) * perPixel;
  for (const time of ticks(Math.max(start, 0), start + area.width * perPixel, 70 * perPixel)) {
    const x = box.left + time / perPixel;
    rule(context, GRID, x, area.top, 1, area.height + 5);
    text(context, figure(time), x, area.top + area.height + 16);
  }
  text(context, unit, area.left + area.width / 2, area.top + area.height + 35);
}

/** The distance between values that span a box, and the first and last of them that reach a lane. */
function inView(values, lane, box) {
  const step = box.width / Math.max(values.length - 1, 1);
  const first = Math.max(Math.floor((lane.left - box.left) / step), 0);
  return [step, first, Math.min(Math.ceil((lane.left + lane.width - box.left) / step), values.length - 1)];
}

/** A range with a little room about the values in view, so that a spike elsewhere does not flatten them. */
export function rangeInView(values, lane, box) {
  const [, first, last] = inView(values, lane, box);
  const shown = values.slice(first, last + 1);
  const [low, high] = [Math.min, Math.max].map((extreme) => shown.reduce((a, b) => extreme(a, b)));
  const room = (high - low) / 20 || 1;
  return [low - room, high + room];
}

/** Values as a line across the box, with `low` at the bottom of the lane and `high` at its top. */
export function line(context, values, lane, box, [low, high]) {
  const [step, first, last] = inView(values, lane, box);
  clipped(context, lane, () => {
    context.beginPath();
    for (let index = first; index <= last; index++) {
      context.lineTo(box.left + index * step, lane.top + (lane.height * (high - values[index])) / (high - low));
    }
    Object.assign(context, { strokeStyle: TRACE, lineWidth: step > 0.5 ? 1.4 : 1, lineJoin: "round" });
    context.stroke();
  });
}

/** A stroke that shows on any tissue, since it has an edge of another colour. */
export function cased(context, path, colour, width, casing = "rgb(0 0 0 / 0.7)") {
  for (const [strokeStyle, lineWidth] of [[casing, width + 2], [colour, width]]) {
    Object.assign(context, { strokeStyle, lineWidth, lineJoin: "round" });
    context.stroke(path);
  }
}

/** The frame about the tile in question. It lies just outside, so as to hide none of it. */
export function frame(context, x, y, side, width) {
  const path = new Path2D();
  path.rect(Math.round(x - width), Math.round(y - width), Math.round(side + 2 * width), Math.round(side + 2 * width));
  cased(context, path, "#ffe14d", width);
}

export function scaleBar(context, area, umPerPixel) {
  const um = roundStep(60 * umPerPixel);
  const [x, y, length] = [area.left + 22, area.top + area.height - 20, um / umPerPixel];
  rule(context, "rgb(18 23 29 / 0.8)", x - 10, y - 24, length + 20, 35);
  rule(context, "#fff", x, y, length, 3);
  text(context, um >= 1000 ? `${figure(um / 1000)} mm` : `${figure(um)} µm`, x + length / 2, y - 11, "center", "#fff");
}
