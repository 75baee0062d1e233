// The bar from which a reviewer chooses what to see.

import { find, make } from "./dom.js";

// With more values than this, typing one is quicker than finding it in a list.
const MOST_OPTIONS = 200;

/** Offer the server's flags and groups. What was chosen stays so, where it is still on offer. */
export function showFilters({ flags, groups }) {
  const before = chosen();
  const controls = groups.map(([name, values]) => control(name, values, "group", before.groups[name]));
  if (flags.length) controls.push(control("Flag", flags, "flag", before.flag));
  find("#filters").replaceChildren(...controls);
}

/** The selection, as the server takes it. */
export function chosen() {
  const groups = [...document.querySelectorAll("#filters .group")].filter(({ value }) => value.trim());
  return {
    show: find("#show").value,
    flag: find("#filters .flagged")?.value ?? "",
    groups: Object.fromEntries(groups.map(({ name, value }) => [name, value.trim()])),
  };
}

function control(name, values, kind, value = "") {
  const options = values.map((each) => make("option", { value: each }, each));
  const properties = { name, className: kind === "flag" ? "flagged" : "group" };
  if (values.length <= MOST_OPTIONS) {
    const select = make("select", properties, make("option", { value: "" }, "any"), options);
    select.value = values.includes(value) ? value : "";
    return make("label", {}, name, select);
  }
  const input = make("input", { ...properties, value, placeholder: "any", type: "search" });
  input.setAttribute("list", `${name}-values`);
  return make("label", {}, name, input, make("datalist", { id: `${name}-values` }, options));
}
