// Composing an answer: one class, or a split and then two.

import { coloured, find, make } from "./dom.js";

export const SPLITS = { q: 90, w: 80, e: 70, r: 60, t: 50 };

const NUMBERED = 10;
const ONE_COLUMN = 5;

export class Picker {
  /** The likelier class's percentage, and that class, while a doubtful answer is being given. */
  #split = null;
  #first = null;

  /** `onAnswer` gets [class, share] pairs. */
  constructor(classes, onAnswer) {
    Object.assign(this, { classes, onAnswer });
    this.buttons = classes.map((name, at) => {
      const key = make("kbd", {}, at < NUMBERED && String((at + 1) % 10));
      return coloured(make("button", { title: name, onclick: () => this.pick(at) }, key, make("span", {}, name)), name);
    });
    this.splits = Object.entries(SPLITS).map(([key, share]) =>
      make("button", { value: share, onclick: () => this.doubt(share) }, `${share}/${100 - share}`, make("kbd", {}, key.toUpperCase())),
    );
    find("#classes").classList.toggle("many", classes.length > ONE_COLUMN);
    find("#classes").replaceChildren(...this.buttons);
    find("#splits").replaceChildren(...this.splits);
    Object.assign(find("#search"), {
      hidden: classes.length <= NUMBERED,
      oninput: () => this.#render(),
      onkeydown: (event) => this.#searchKey(event),
    });
    this.#render();
  }

  get composing() {
    return this.#split !== null;
  }

  /** Begin a doubtful answer, or with null drop one. */
  doubt(share) {
    [this.#split, this.#first] = [share === this.#split ? null : share, null];
    this.#render();
  }

  pick(at) {
    const name = this.classes[at];
    if (name === undefined || name === this.#first) return;
    if (!this.composing) return this.onAnswer([[name, 1]]);
    if (this.#first === null && this.classes.length > 2) {
      this.#first = name;
      return this.#render();
    }
    // Of two classes, the second goes without saying.
    const [first, second] = this.#first === null ? [name, this.classes[1 - at]] : [this.#first, name];
    const share = this.#split;
    this.doubt(null);
    this.onAnswer([[first, share / 100], [second, (100 - share) / 100]]);
  }

  #matches() {
    const wanted = find("#search").value.trim().toLowerCase();
    return this.classes.map((name) => name.toLowerCase().includes(wanted));
  }

  #searchKey({ key, target }) {
    if (key !== "Enter" && key !== "Escape") return;
    const wanted = target.value.trim().toLowerCase();
    const exact = this.classes.findIndex((name) => name.toLowerCase() === wanted);
    const at = exact >= 0 ? exact : this.#matches().indexOf(true);
    target.value = "";
    target.blur();
    this.#render();
    if (key === "Enter" && wanted) this.pick(at);
  }

  #render() {
    const matches = this.#matches();
    this.buttons.forEach((each, at) => Object.assign(each, { hidden: !matches[at], ariaPressed: this.classes[at] === this.#first }));
    for (const each of this.splits) each.ariaPressed = Number(each.value) === this.#split;
    const asked = this.#first === null ? `Which class gets ${this.#split}%?` : `And which gets ${100 - this.#split}%?`;
    find("#prompt").textContent = this.composing ? asked : "Pick a class. In doubt, pick a split first.";
    find("#prompt").classList.toggle("waiting", this.composing);
  }
}
