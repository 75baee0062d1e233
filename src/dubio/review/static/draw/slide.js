// A whole slide at any zoom, under its layers and the reviewer's answers.

import { colourOf, make } from "../dom.js";
import { cased, frame, scaleBar } from "./marks.js";
import { Surface } from "./surface.js";

const KEPT_PIECES = 600;
const HEAT_OPACITY = 0.5;

export class SlideDrawing {
  /** The id of the tile in question. */
  selected = null;
  #pieces = new Map();
  #corners = new Map();
  #ids = new Map();

  /** `plan` is the server's, `layers` says which to show, and `onPick` gets the id of a tile that is clicked. */
  constructor(number, plan, layers, onPick) {
    Object.assign(this, { number, plan, layers, answers: new Map(plan.answers) });
    const [left, top, right, bottom] = plan.bounds;
    Object.assign(this, { left, top, width: right - left, height: bottom - top });
    const { id, x, y } = plan.tiles;
    id.forEach((own, at) => {
      this.#corners.set(own, [x[at], y[at]]);
      this.#ids.set(this.#cell(x[at], y[at]), own);
    });
    this.heat = plan.heat && this.#heatPicture();
    this.surface = new Surface({
      paint: (...how) => this.#paint(...how),
      aspect: this.width / this.height,
      mostZoom: Math.max(this.width, this.height) / 150,
      onPick: (across, down) => onPick(this.#ids.get(this.#cell(left + across * this.width, top + down * this.height))),
    });
  }

  /** The id of the tile so many columns and rows from the selected one, if there is tissue there. */
  neighbour(columns, rows) {
    const [x, y] = this.#corners.get(this.selected) ?? [];
    return this.#ids.get(this.#cell(x + columns * this.plan.side, y + rows * this.plan.side));
  }

  /** Frame a tile, and bring it into view. */
  select(id) {
    if (id === this.selected || !this.#corners.has(id)) return;
    this.selected = id;
    const { area, box } = this.surface;
    const [x, y] = this.#onCanvas(box, ...this.#corners.get(id).map((value) => value + this.plan.side / 2));
    const outside = x < 0 || y < 0 || x > area.width || y > area.height;
    if (outside) this.surface.pan(area.width / 2 - x, area.height / 2 - y);
  }

  /** Zoom about the selected tile. */
  zoomBy(factor) {
    const corner = this.#corners.get(this.selected)?.map((value) => value + this.plan.side / 2);
    const [x, y] = corner ? this.#onCanvas(this.surface.box, ...corner) : [];
    this.surface.zoomBy(factor, corner && { x, y });
  }

  #cell(x, y) {
    return `${Math.floor(x / this.plan.side)},${Math.floor(y / this.plan.side)}`;
  }

  #onCanvas(box, x, y) {
    const scale = box.width / this.width;
    return [box.left + (x - this.left) * scale, box.top + (y - this.top) * scale];
  }

  #paint(context, area, box) {
    const scale = box.width / this.width;
    const side = this.plan.side * scale;
    const finest = Math.floor(Math.log2(1 / (scale * devicePixelRatio)) + 0.3);
    const top = this.plan.levels - 1;
    // Coarse pieces lie under fine ones that are still on their way.
    for (let level = top; level >= Math.min(Math.max(finest, 0), top); level--) {
      this.#paintLevel(context, area, box, level, level === top || level <= Math.max(finest, 0));
    }
    if (this.heat && this.layers.heat) {
      context.imageSmoothingEnabled = false;
      context.drawImage(this.heat, ...this.#onCanvas(box, 0, 0), this.heat.width * side, this.heat.height * side);
    }
    if (this.layers.rough) this.#paintOutlines(context, box, this.plan.rough, [10, 7]);
    if (this.layers.rectified) this.#paintOutlines(context, box, this.plan.rectified, []);
    for (const [id, shares] of this.answers) this.#paintAnswer(context, box, id, shares, side);
    if (this.#corners.has(this.selected)) frame(context, ...this.#onCanvas(box, ...this.#corners.get(this.selected)), side, 4);
    scaleBar(context, area, this.plan.mpp / scale);
  }

  #paintLevel(context, area, box, level, fetching) {
    const pixel = (2 ** level * box.width) / this.width;
    const side = this.plan.piece * pixel;
    const range = (start, length, shown) => [Math.max(Math.floor(-start / side), 0), Math.min(length, shown - start) / side - 1e-6];
    const [[firstColumn, columns], [firstRow, rows]] = [range(box.left, box.width, area.width), range(box.top, box.height, area.height)];
    for (let row = firstRow; row < rows; row++) {
      for (let column = firstColumn; column < columns; column++) {
        const piece = this.#piece(`slides/${this.number}/${level}/${column}/${row}`, fetching);
        if (!piece?.naturalWidth) continue;
        // On whole pixels, or seams would show.
        const [x, y] = [box.left + column * side, box.top + row * side];
        const [width, height] = [Math.round(x + piece.naturalWidth * pixel), Math.round(y + piece.naturalHeight * pixel)];
        context.drawImage(piece, Math.round(x), Math.round(y), width - Math.round(x), height - Math.round(y));
      }
    }
  }

  #piece(path, fetching) {
    const piece = this.#pieces.get(path) ?? (fetching ? make("img", { onload: () => this.surface.redraw(), src: path }) : null);
    if (!piece) return null;
    this.#pieces.delete(path);
    this.#pieces.set(path, piece);
    if (this.#pieces.size > KEPT_PIECES) this.#pieces.delete(this.#pieces.keys().next().value);
    return piece.complete ? piece : null;
  }

  #paintOutlines(context, box, regions, dashes) {
    context.setLineDash(dashes);
    for (const [name, rings] of regions ?? []) {
      const path = new Path2D();
      for (const ring of rings) {
        path.moveTo(...this.#onCanvas(box, ring[0], ring[1]));
        for (let at = 2; at < ring.length; at += 2) path.lineTo(...this.#onCanvas(box, ring[at], ring[at + 1]));
      }
      cased(context, path, colourOf(name), 3, "#fff");
    }
    context.setLineDash([]);
  }

  /** A dot in the answer's colours, as a pie where the reviewer was in doubt. */
  #paintAnswer(context, box, id, shares, side) {
    const [x, y] = this.#onCanvas(box, ...this.#corners.get(id)).map((value) => value + side / 2);
    const radius = Math.min(Math.max(side / 5, 3), 11);
    let angle = -Math.PI / 2;
    for (const [colour, share, size] of [["#fff", 1, radius + 2], ...shares.map(([name, own]) => [colourOf(name), own, radius])]) {
      context.beginPath();
      context.moveTo(x, y);
      context.arc(x, y, size, angle, (angle += 2 * Math.PI * share));
      context.fillStyle = colour;
      context.fill();
    }
  }

  /** One pixel for each tile. */
  #heatPicture() {
    const { side, bounds, tiles, heat } = this.plan;
    const picture = make("canvas", { width: Math.ceil(bounds[2] / side), height: Math.ceil(bounds[3] / side) });
    const context = picture.getContext("2d");
    heat.chance.forEach((chance, at) => {
      Object.assign(context, { globalAlpha: HEAT_OPACITY * chance, fillStyle: colourOf(heat.classes[heat.lesion[at]]) });
      context.fillRect(Math.floor(tiles.x[at] / side), Math.floor(tiles.y[at] / side), 1, 1);
    });
    return picture;
  }
}
