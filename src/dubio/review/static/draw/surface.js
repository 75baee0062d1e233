// A canvas that fills its parent, and zooms and pans over some content.

import { make } from "../dom.js";

const DRAG_PIXELS = 4;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export class Surface {
  canvas = make("canvas", {});
  zoom = 1;
  /** The point of the content, from 0 to 1 each way, that lies in the middle. */
  centre = { x: 0.5, y: 0.5 };
  #pending = false;

  /**
   * Content with an `aspect` keeps its shape. Any other fills the canvas within `margins`, and zooms sideways only.
   * `paint` gets the context, the area for content, and the box that the whole content takes, in CSS pixels.
   */
  constructor({ paint, aspect, margins = [0, 0, 0, 0], mostZoom = 16, fixed = false, onPick }) {
    Object.assign(this, { paint, aspect, margins, mostZoom, onPick });
    const observer = new ResizeObserver(() => this.#draw());
    observer.observe(this.canvas);
    if (!fixed) this.#listen();
  }

  get area() {
    const [top, right, bottom, left] = this.margins;
    return { left, top, width: this.canvas.clientWidth - left - right, height: this.canvas.clientHeight - top - bottom };
  }

  get box() {
    const area = this.area;
    const width = this.zoom * (this.aspect ? Math.min(area.width, area.height * this.aspect) : area.width);
    const height = this.aspect ? width / this.aspect : area.height;
    const left = area.left + area.width / 2 - this.centre.x * width;
    return { left, top: area.top + area.height / 2 - this.centre.y * height, width, height };
  }

  redraw() {
    if (this.#pending) return;
    this.#pending = true;
    requestAnimationFrame(() => this.#draw());
  }

  /** Zoom about a point of the canvas, by default its middle. */
  zoomBy(factor, at) {
    const before = this.box;
    const { left, top, width, height } = this.area;
    const { x, y } = at ?? { x: left + width / 2, y: top + height / 2 };
    this.zoom = clamp(this.zoom * factor, 1, this.mostZoom);
    const after = this.box;
    this.pan(
      x - after.left - ((x - before.left) / before.width) * after.width,
      y - after.top - ((y - before.top) / before.height) * after.height,
    );
  }

  pan(across, down) {
    const { area, box } = this;
    const within = (value, shown) => (shown >= 1 ? 0.5 : clamp(value, shown / 2, 1 - shown / 2));
    this.centre = {
      x: within(this.centre.x - across / box.width, area.width / box.width),
      y: within(this.centre.y - down / box.height, area.height / box.height),
    };
    this.redraw();
  }

  #draw() {
    this.#pending = false;
    const { canvas } = this;
    if (!canvas.clientWidth) return;
    canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
    canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
    const context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = "13px system-ui, sans-serif";
    context.imageSmoothingQuality = "high";
    this.paint(context, this.area, this.box);
  }

  #listen() {
    const { canvas } = this;
    let drag = null;
    canvas.style.cursor = this.onPick ? "crosshair" : "grab";
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.zoomBy(2 ** (-event.deltaY / (event.deltaMode ? 6 : 240)), { x: event.offsetX, y: event.offsetY });
    };
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      drag = { x: event.offsetX, y: event.offsetY, travelled: 0 };
    };
    canvas.onpointermove = ({ offsetX: x, offsetY: y }) => {
      if (!drag) return;
      this.pan(x - drag.x, y - drag.y);
      drag = { x, y, travelled: drag.travelled + Math.hypot(x - drag.x, y - drag.y) };
    };
    canvas.onpointerup = ({ offsetX: x, offsetY: y }) => {
      const { box } = this;
      if (drag?.travelled < DRAG_PIXELS) this.onPick?.((x - box.left) / box.width, (y - box.top) / box.height);
      drag = null;
    };
    canvas.onpointercancel = () => (drag = null);
  }
}
