// An item with nothing to look at but its features.

import { make, notice } from "../dom.js";
import { figure } from "./marks.js";

export function drawValues({ values }, title, small) {
  if (small) return notice("", title);
  if (!values.length) {
    const advice = "This table names no image or signal. Look the item up in your own records, or give its features with --features.";
    return notice(title, make("p", {}, advice));
  }
  const rows = values.map(([name, value, rank]) => {
    const mark = make("i", { title: `Above ${Math.round(100 * rank)}% of the items` });
    mark.style.setProperty("--rank", `${100 * rank}%`);
    const shown = typeof value === "string" ? [make("b", {}, value), make("span", {})] : [make("b", {}, figure(value)), mark];
    return make("div", {}, make("span", {}, name), ...shown);
  });
  return make("div", { className: "values" }, make("p", {}, "Each feature, and where it ranks among all the items"), rows);
}
