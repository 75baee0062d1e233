// From keys and clicks to the page's actions.

import { SPLITS } from "./picker.js";

const ACTIONS = {
  enter: "keep", k: "keep", s: "skip", u: "undo", backspace: "undo", escape: "cancel",
  n: "next", p: "previous", pagedown: "next", pageup: "previous",
  o: "one", g: "grid", m: "slide", b: "blind", f: "filter", x: "export", "?": "help", "/": "search",
  "+": "zoomIn", "=": "zoomIn", "-": "zoomOut", " ": "play", a: "autoplay", h: "heat", d: "rough", c: "rectified",
};
const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };
// A key that is held down must not answer samples that nobody has looked at.
const REPEATABLE = new Set(["move", "pan", "zoomIn", "zoomOut"]);

/** Call `actions[name](...arguments)` for each key, and for each click on a button with `data-do`. */
export function listen(actions) {
  document.addEventListener("keydown", (event) => {
    const [name, ...values] = isTaken(event) ? [] : meaning(event);
    if (!name) return;
    event.preventDefault();
    if (!event.repeat || REPEATABLE.has(name)) actions[name](...values);
  });
  document.addEventListener("click", (event) => {
    const button = event.target.closest("button");
    // After a click with the mouse, Enter must keep the label and not press that button again.
    if (event.detail && !button?.closest("dialog")) button?.blur();
    if (button?.dataset.do) actions[button.dataset.do]();
  });
}

function isTaken({ target, key }) {
  if (document.querySelector("dialog[open]") || target.matches("input")) return true;
  return (target.matches("button, select") && ["Enter", " "].includes(key)) || (target.matches("select") && key.startsWith("Arrow"));
}

function meaning({ key, code, shiftKey, ctrlKey, metaKey, altKey }) {
  key = key.toLowerCase();
  if (ctrlKey || metaKey || altKey) return key === "z" && !shiftKey && !altKey ? ["undo"] : [];
  if (key === "enter" && shiftKey) return ["keepPage"];
  if (key in ARROWS) return [shiftKey ? "pan" : "move", ...ARROWS[key]];
  // By its place too, since a French keyboard's top row gives digits only with Shift.
  const digit = /^\d$/.test(key) ? key : !shiftKey && /^Digit(\d)$/.exec(code)?.[1];
  if (digit) return ["pick", (Number(digit) + 9) % 10];
  return key in SPLITS ? ["doubt", SPLITS[key]] : [ACTIONS[key]];
}
