// The three ways to look at a queue. Each fills the stage, and says what the arrows and the zoom keys do in it.

import { ask } from "./api.js";
import { button, chips, make, notice } from "./dom.js";
import { SlideDrawing } from "./draw/slide.js";
import { PAGE } from "./queue.js";
import { Sample, load } from "./samples.js";

const COLUMNS = 6;
const LOADED_AHEAD = 3;
const LAYERS = [["heat", "Heat map", "H"], ["rough", "Rough outline", "D"], ["rectified", "Rectified outline", "C"]];

/** `page` has the `queue`, the `settings` that outlast it, and `render`, `act` and `play`. */
class View {
  element = make("div", {});
  /** Whether an answer moves on to the next item. */
  movesOn = true;
  pageSize = 1;
  sample = null;

  constructor(page) {
    this.page = page;
    this.queue = page.queue;
  }

  get surface() {
    return this.sample?.surface;
  }

  /** Whether the reviewer can see a card's sample, and so can answer it. */
  shows(card) {
    return this.sample?.shown && this.sample.element.dataset.id === String(card.id);
  }

  move(columns, rows) {
    this.queue.move(columns + rows);
  }

  zoomBy(factor) {
    this.surface?.zoomBy(factor);
  }
}

export class OneView extends View {
  #controls = make("div", { className: "controls" });

  render() {
    const { current, upcoming } = this.queue;
    if (this.sample?.element.dataset.id !== String(current.id)) {
      const sample = (this.sample = new Sample(current, "large"));
      this.element.replaceChildren(sample.element, this.#controls);
      sample.ready.then(() => {
        if (sample !== this.sample || !this.element.isConnected) return;
        this.page.render();
        if (this.page.settings.autoplay) this.page.play();
      });
    }
    const { autoplay } = this.page.settings;
    const sound = [button("play", "Play", "Space"), button("autoplay", "Play each", "A", autoplay)];
    this.#controls.replaceChildren(...(this.sample.sound ? sound : []));
    if (this.sample.shown) for (const card of upcoming.slice(0, LOADED_AHEAD)) load(card.id, "large");
  }
}

export class GridView extends View {
  element = make("div", { className: "grid" });
  pageSize = PAGE;
  #cells = new Map();

  shows(card) {
    return this.#cells.get(card.id)?.sample.shown;
  }

  move(columns, rows) {
    this.queue.move(columns + rows * COLUMNS);
  }

  render() {
    const cards = this.queue.page();
    if (cards.some((card) => !this.#cells.has(card.id)) || cards.length !== this.#cells.size) {
      this.#cells = new Map(cards.map((card) => [card.id, this.#cells.get(card.id) ?? this.#cell(card)]));
      this.element.replaceChildren(...[...this.#cells.values()].map((cell) => cell.element));
    }
    for (const card of cards) {
      const { element, caption } = this.#cells.get(card.id);
      element.ariaCurrent = card === this.queue.current;
      element.classList.toggle("answered", Boolean(card.answer));
      caption.replaceChildren(...captionOf(card));
    }
    this.sample = this.#cells.get(this.queue.current.id).sample;
    Promise.all([...this.#cells.values()].map((cell) => cell.sample.ready)).then(() => {
      for (const card of this.queue.page(1)) load(card.id, "small");
    });
  }

  #cell(card) {
    const [sample, caption] = [new Sample(card, "small"), make("p", {})];
    const onclick = () => this.page.act(() => (this.queue.position = this.queue.cards.findIndex(({ id }) => id === card.id)));
    const ondblclick = () => this.page.look("one");
    return { sample, caption, element: make("div", { className: "cell", onclick, ondblclick }, sample.element, caption) };
  }
}

function captionOf({ answer, stated, suggested, title }) {
  if (answer) return answer.length ? ["✓ ", chips(answer)] : ["Skipped"];
  if (stated) return [chips([[stated, 1]]), suggested && suggested !== stated ? ` → ${suggested}?` : ""];
  return [suggested ? `${suggested}?` : title];
}

export class SlideView extends View {
  movesOn = false;
  #controls = make("div", { className: "controls" });
  #number = null;
  #drawing = null;

  get surface() {
    return this.#drawing?.surface;
  }

  shows(card) {
    return this.#drawing?.selected === card.id;
  }

  move(columns, rows) {
    return this.#visit(this.#drawing?.neighbour(columns, rows));
  }

  zoomBy(factor) {
    this.#drawing?.zoomBy(factor);
  }

  render() {
    const { current, cards } = this.queue;
    if (current.slide !== this.#number) this.#open(current.slide);
    const drawing = this.#drawing;
    if (!drawing) return;
    for (const { id, slide, answer } of cards) {
      if (slide === this.#number && answer?.length) drawing.answers.set(id, answer);
      else drawing.answers.delete(id);
    }
    drawing.select(current.id);
    drawing.surface.redraw();
    const layers = LAYERS.filter(([name]) => drawing.plan[name]?.length !== 0 && drawing.plan[name]);
    this.#controls.replaceChildren(...layers.map(([name, text, key]) => button(name, text, key, drawing.layers[name])));
  }

  async #open(number) {
    [this.#number, this.#drawing] = [number, null];
    this.element.replaceChildren();
    try {
      const plan = await ask(`slides/${number}`, this.queue.seat);
      if (number !== this.#number) return;
      this.#drawing = new SlideDrawing(number, plan, this.page.settings, (id) => this.page.act(() => this.#visit(id)));
      this.element.replaceChildren(make("div", { className: "sample" }, this.surface.canvas), this.#controls);
      this.element.firstChild.dataset.shown = true;
      this.page.render();
    } catch (error) {
      this.element.replaceChildren(notice("", make("p", {}, error.message)));
    }
  }

  #visit(id) {
    return id === undefined ? undefined : this.queue.visit(id);
  }
}
