// Start the page, and say what each action does.

import { ask } from "./api.js";
import { askSeat, offerExport } from "./dialogs.js";
import { find, learnColours } from "./dom.js";
import { listen } from "./keys.js";
import { Page } from "./page.js";

const PAN_PIXELS = 120;

const session = await ask("session");
learnColours(session.classes);
document.title = `${session.title} · dubio review`;
find("#folder").textContent = session.title;
find("nav [data-do=slide]").hidden = !session.slides;
Object.assign(find("#caution"), { textContent: session.cautions.join(" "), hidden: !session.cautions.length });

const page = new Page(session);
const seat = JSON.parse(sessionStorage.getItem("seat")) ?? (await askSeat());
await page.act(() => page.open({ ...seat, blind: seat.blind || session.blind }));

const reopen = (changes) => page.act(async () => page.open({ ...page.queue.seat, ...(await changes?.()) }));
const turn = (pages) => page.act(() => page.queue.move(pages * page.view.pageSize));
const toggle = (name) => () => {
  page.settings[name] = !page.settings[name];
  page.render();
};

find("nav").addEventListener("change", ({ target }) => {
  target.blur();
  reopen();
});

listen({
  pick: (at) => page.picker.pick(at),
  doubt: (share) => page.picker.doubt(share),
  cancel: () => page.picker.doubt(null),
  keep: () => page.keep(),
  keepPage: () => page.keepPage(),
  skip: () => page.answer([]),
  undo: () => page.undo(),

  move: (columns, rows) => page.act(() => page.view.move(columns, rows)),
  next: () => (page.queue.finished ? reopen() : turn(1)),
  previous: () => turn(-1),
  pan: (columns, rows) => page.view.surface?.pan(-columns * PAN_PIXELS, -rows * PAN_PIXELS),
  zoomIn: () => page.view.zoomBy(2),
  zoomOut: () => page.view.zoomBy(1 / 2),
  one: () => page.look("one"),
  grid: () => page.look("grid"),
  slide: () => page.look("slide"),
  play: () => page.play(),
  ...Object.fromEntries(Object.keys(page.settings).map((name) => [name, toggle(name)])),

  blind: () => session.blind || reopen(() => ({ blind: !page.queue.seat.blind })),
  rename: () => reopen(() => askSeat(page.queue.seat)),
  filter: () => find("#show").focus(),
  search: () => find("#search").focus(),
  export: () => page.act(offerExport),
  help: () => find("#help").showModal(),
});
