// One reviewer's way through one selection: the cards so far, some more ahead, and a position among them.

import { ask } from "./api.js";

export const PAGE = 24;

export class Queue {
  cards = [];
  position = 0;
  /** How many items the selection held when it was opened. */
  size = 0;
  progress = null;
  /** The ids that were answered on this way through, which moving on passes over. */
  #settled = new Set();
  #last = null;
  #exhausted = false;
  #loading = null;

  constructor(seat, selection) {
    this.seat = seat;
    this.selection = selection;
  }

  get current() {
    return this.cards[this.position];
  }

  get finished() {
    return this.#exhausted && !this.current;
  }

  get upcoming() {
    return this.cards.slice(this.position + 1).filter((card) => !this.#settled.has(card.id));
  }

  /** The cards of the grid page that holds the position, or of one after it. */
  page(ahead = 0) {
    const start = (Math.floor(this.position / PAGE) + ahead) * PAGE;
    return this.cards.slice(start, start + PAGE);
  }

  /** Load cards until two pages lie ahead, and tell whether any came. */
  fill() {
    if (this.#exhausted || this.cards.length - this.position >= 2 * PAGE) return this.#loading ?? Promise.resolve(false);
    this.#loading ??= this.#load().finally(() => (this.#loading = null));
    return this.#loading;
  }

  move(steps) {
    const target = this.position + steps;
    if (target >= 0) this.position = Math.min(target, Math.max(this.cards.length - 1, this.position));
  }

  advance() {
    while (this.current && this.#settled.has(this.current.id)) this.position++;
  }

  /** Save [id, shares] pairs as one step. Nothing changes here unless the server has them on its disk. */
  async answer(replies) {
    const answers = Object.fromEntries(replies.map(([id, shares]) => [id, Object.fromEntries(shares)]));
    for (const card of this.#received(await ask("answers", { ...this.seat, answers }))) this.#settled.add(card.id);
  }

  /** Take back the last step, go to it, and return its cards. */
  async undo() {
    const cards = this.#received(await ask("undo", this.seat));
    for (const card of cards.toReversed()) {
      this.#settled.delete(card.id);
      this.#goTo(card);
    }
    return cards;
  }

  /** Go to any item, whether or not it is in the selection. */
  async visit(id) {
    this.#goTo(await ask(`cards/${id}`, this.seat));
  }

  #goTo(card) {
    const index = this.#indexOf(card);
    if (index > this.position) this.cards.splice(index, 1);
    if (index >= 0 && index <= this.position) this.position = index;
    else this.cards.splice(this.position, 0, card);
  }

  #indexOf(card) {
    return this.cards.findLastIndex(({ id }) => id === card.id);
  }

  #received({ cards, progress }) {
    this.progress = progress;
    for (const card of cards) {
      const index = this.#indexOf(card);
      if (index >= 0) this.cards[index] = card;
    }
    return cards;
  }

  async #load() {
    const count = this.#last === null ? 2 * PAGE : PAGE;
    const { cards, size, progress } = await ask("queue", { ...this.seat, ...this.selection, after: this.#last, count });
    if (this.#last === null) Object.assign(this, { size, progress });
    this.#last = cards.at(-1)?.id ?? this.#last;
    this.#exhausted = cards.length < count;
    this.cards.push(...cards.filter((card) => this.#indexOf(card) < 0));
    return true;
  }
}
