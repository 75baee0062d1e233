// The page's state, and the steps that change it.

import { ask } from "./api.js";
import { button, counted, find, make, notice, spoken } from "./dom.js";
import { chosen, showFilters } from "./filters.js";
import { showCard, showProgress } from "./panel.js";
import { Picker } from "./picker.js";
import { Queue } from "./queue.js";
import { GridView, OneView, SlideView } from "./views.js";

const VIEWS = { one: OneView, grid: GridView, slide: SlideView };

export class Page {
  settings = { autoplay: true, heat: true, rough: true, rectified: true };
  queue = null;
  view = null;
  #looking = "one";
  #busy = false;
  #audio = new Audio();

  constructor(session) {
    this.session = session;
    this.picker = new Picker(session.classes.map(([name]) => name), (shares) => this.answer(shares));
  }

  /** Run one step at a time, and show its failure. A key pressed meanwhile is dropped: it was meant for another sample. */
  async act(step, failure = "") {
    if (this.#busy) return;
    document.body.ariaBusy = this.#busy = true;
    try {
      await step();
      find("#failure").hidden = true;
    } catch (error) {
      this.#fail(`${failure} ${error.message}`);
    }
    document.body.ariaBusy = this.#busy = false;
    this.render();
  }

  /** Start from the top of the list that the filters describe. */
  async open(seat = this.queue.seat) {
    showFilters(await ask("filters", seat));
    const queue = new Queue(seat, chosen());
    await queue.fill();
    this.queue = queue;
    sessionStorage.setItem("seat", JSON.stringify(seat));
    this.look(this.#looking);
  }

  look(name) {
    if (name === "slide" && !this.session.slides) return;
    [this.#looking, this.view] = [name, new VIEWS[name](this)];
    this.render();
  }

  /** Answer the sample in question with [class, share] pairs, or skip it with none. */
  answer(shares) {
    const card = this.queue.current;
    if (!card || !shares || (shares.length && !this.view.shows(card))) return;
    const words = shares.length ? `Saved: ${card.title} is ${spoken(shares)}` : `Skipped: ${card.title}`;
    this.#save([[card.id, shares]], words, this.view.movesOn || !shares.length);
  }

  keep() {
    if (this.queue.current?.given?.length && !this.picker.composing) this.answer(this.queue.current.given);
  }

  keepPage() {
    const cards = this.#looking === "grid" && this.queue.current ? this.queue.page() : [];
    const rest = cards.filter((card) => !card.answer && card.given?.length);
    if (!rest.length || !rest.every((card) => this.view.shows(card))) return;
    this.#save(rest.map((card) => [card.id, card.given]), `Saved: kept ${counted(rest.length, "label")}`, true);
  }

  undo() {
    this.act(async () => {
      const cards = await this.queue.undo();
      const what = cards.length === 1 ? cards[0].title : counted(cards.length, "answer");
      find("#saved").textContent = cards.length ? `Undone: ${what}` : "There is nothing to undo";
    }, "Not undone.");
  }

  play() {
    const sound = this.view.sample?.sound;
    // A browser refuses to play before the first key or click, and that is no failure worth showing.
    if (sound) Object.assign(this.#audio, { src: sound }).play().catch(() => {});
  }

  render() {
    const { queue, view, session } = this;
    if (!queue) return;
    const { current, seat } = queue;
    const stage = find("#stage");
    if (current && stage.firstChild !== view.element) stage.replaceChildren(view.element);
    if (current) view.render();
    else stage.replaceChildren(queue.finished ? this.#ending() : "");
    if (stage.dataset.id !== String(current?.id)) this.picker.doubt(null);
    stage.dataset.id = current?.id;
    showCard(current, seat.blind);
    showProgress(queue, session.noun);
    find("#reviewer").textContent = seat.reviewer;
    for (const name of Object.keys(VIEWS)) find(`nav [data-do=${name}]`).ariaPressed = name === this.#looking;
    Object.assign(find("[data-do=blind]"), { ariaPressed: seat.blind, disabled: session.blind });
    find("[data-do=keep]").disabled = !current?.given?.length;
    find("[data-do=keepPage]").hidden = this.#looking !== "grid" || seat.blind;
    queue.fill().then((grew) => grew && this.render(), (error) => this.#fail(error.message, false));
  }

  #save(replies, words, movingOn) {
    this.act(async () => {
      await this.queue.answer(replies);
      if (movingOn) this.queue.advance();
      find("#saved").textContent = words;
    }, "Your answer was NOT saved.");
  }

  #fail(message, urgent = true) {
    if (urgent || find("#failure").hidden) Object.assign(find("#failure"), { textContent: message.trim(), hidden: false });
  }

  #ending() {
    const [title, advice] = this.queue.cards.length
      ? ["That is the end of this list", "Every answer is saved. Choose another list above, or export."]
      : ["Nothing to show", `No ${this.session.noun} fits these filters.`];
    return notice(title, make("p", {}, advice), make("div", { className: "actions" }, button("next", "Look again", "N"), button("export", "Export", "X")));
  }
}
