// Building elements. Strings only ever become text nodes, so nothing that a user wrote can be markup.

const UNKNOWN_COLOUR = "#5b6876";
const colours = new Map();

export const find = (selector) => document.querySelector(selector);

/** An element with these properties and children. Children that are false or null are left out. */
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

/** A button that runs one of the page's actions, and shows the key that does the same. */
export function button(action, text, key, pressed) {
  const element = make("button", { ariaPressed: pressed ?? null }, text, make("kbd", {}, key));
  element.dataset.do = action;
  return element;
}

export const notice = (title, ...rest) => make("div", { className: "notice" }, title && make("h2", {}, title), rest);

export const number = (value) => value.toLocaleString("en");
export const percent = (share) => `${Math.round(100 * share)}%`;
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** A model's probability, never rounded to a certainty. */
export const chance = (share) => (share > 0.99 ? ">99%" : share < 0.01 ? "<1%" : percent(share));

export function learnColours(classes) {
  for (const [name, colour] of classes) colours.set(name, colour);
}

export const colourOf = (name) => colours.get(name) ?? UNKNOWN_COLOUR;

export function coloured(element, name) {
  element.style.setProperty("--colour", colourOf(name));
  return element;
}

const largestFirst = (shares) => shares.toSorted((a, b) => b[1] - a[1]);
const worded = (name, share, form) => (share === 1 && form === percent ? name : `${name} ${form(share)}`);

/** [class, share] pairs in words. */
export const spoken = (shares) => largestFirst(shares).map(([name, share]) => worded(name, share, percent)).join(", ");

/** The same in the classes' colours, without shares too small to matter. */
export function chips(shares, form = percent) {
  const shown = largestFirst(shares).filter(([, share], rank) => !rank || share >= 0.005);
  const chip = ([name, share]) =>
    make("span", { className: "chip" }, coloured(make("i", { className: "swatch" }), name), worded(name, share, form));
  return make("span", { className: "chips" }, shown.slice(0, 4).map(chip));
}
