// Fetching samples ahead of time, and drawing one into an element.

import { ask } from "./api.js";
import { make, notice } from "./dom.js";
import { drawEvent } from "./draw/event.js";
import { drawImage } from "./draw/image.js";
import { drawTrace } from "./draw/trace.js";
import { drawValues } from "./draw/values.js";

const DRAWERS = { image: drawImage, trace: drawTrace, event: drawEvent };
const KEPT = { large: 8, small: 120 };
const fetched = { large: new Map(), small: new Map() };
// A browser has six connections to a server. Thumbnails may take three, so that a save never waits behind them.
const lanes = Array(3).fill(Promise.resolve());

/** A promise of an item's view, with its picture decoded. The most recently wanted are kept. */
export function load(id, size) {
  const kept = fetched[size];
  const view = kept.get(id) ?? fetchView(id, size);
  kept.delete(id);
  kept.set(id, view);
  view.catch(() => kept.delete(id));
  if (kept.size > KEPT[size]) kept.delete(kept.keys().next().value);
  return view;
}

function inTurn(request) {
  const reply = lanes.shift().then(request);
  lanes.push(reply.catch(() => {}));
  return reply;
}

async function fetchView(id, size) {
  const request = () => ask(`samples/${id}?small=${size === "small"}`);
  const view = await (size === "small" ? inTurn(request) : request());
  if (view.picture) {
    view.picture = make("img", { src: view.picture });
    await view.picture.decode();
  }
  return view;
}

/** One item, drawn. Each has an element of its own, so an earlier picture can never stand beside a later label. */
export class Sample {
  element = make("div", { className: "sample" });
  surface = null;
  sound = null;
  /** Whether there is no more to wait for. */
  shown = false;

  constructor(card, size) {
    this.element.dataset.id = card.id;
    this.ready = load(card.id, size)
      .then((view) => this.#draw(view, card, size === "small"))
      .catch((error) => this.element.replaceChildren(notice("", make("p", {}, error.message))))
      .finally(() => (this.element.dataset.shown = this.shown = true));
  }

  #draw(view, card, small) {
    if (view.kind === "values") return this.element.replaceChildren(drawValues(view, card.title, small));
    this.surface = DRAWERS[view.kind](view, small);
    this.sound = view.sound;
    this.element.replaceChildren(this.surface.canvas);
  }
}
