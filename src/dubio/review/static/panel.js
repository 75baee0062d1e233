// What stands around the samples: what is known of the one in question, and how far the review has come.

import { chance, chips, counted, find, make, number } from "./dom.js";

const list = (className, rows) =>
  rows.length > 0 && make("dl", { className }, rows.map(([name, value]) => [make("dt", {}, name), make("dd", {}, value)]));

export function showCard(card, blind) {
  if (!card) return find("#about").replaceChildren();
  const tested = card.flags.includes("test set");
  const remarks = [
    blind && "Blind: the given label and the model's opinion are hidden.",
    tested && "Test items come in random order, without the model's opinion. An export keeps their labels unless told otherwise.",
  ];
  const parts = [
    make("h2", {}, card.title),
    card.flags.map((flag) => make("span", { className: "flag" }, flag)),
    list("evidence", evidence(card)),
    remarks.map((remark) => remark && make("small", {}, remark)),
    list("facts", card.facts),
  ];
  find("#about").replaceChildren(make("div", {}, parts));
}

function evidence({ stated, given, suggested, opinion, doubt, answer, others = [] }) {
  const rows = [
    stated !== undefined && ["Given", given.length ? chips(given) : stated ? chips([[stated, 1]]) : "no label"],
    suggested && ["Model", opinion.length ? chips(opinion, chance) : chips([[suggested, 1]])],
    typeof doubt === "number" && ["Doubt", `${chance(doubt)} that the label is wrong`],
    answer && ["You", answer.length ? chips(answer) : "skipped"],
    ...others.map(([name, shares]) => [name, chips(shares)]),
  ];
  return rows.filter(Boolean);
}

export function showProgress({ progress, position, size, current }, noun) {
  if (!progress) return;
  const { total, checked, mine, found, to_find: toFind } = progress;
  // With an estimate, the bar fills as the errors are found: nobody is meant to check every item.
  const byErrors = toFind !== null && found + toFind > 0 && checked < total;
  Object.assign(find("#bar"), byErrors ? { max: found + toFind, value: found } : { max: total, value: checked });
  find("#counts").textContent = `${number(checked)} of ${counted(total, noun)} checked${mine < checked ? ` (${number(mine)} by you)` : ""}`;
  const errors = [found !== null && `${counted(found, "error")} found`, toFind !== null && `about ${number(toFind)} still to find`];
  find("#estimate").textContent = errors.filter(Boolean).join(", ");
  find("#position").textContent = current ? `${number(position + 1)} of ${number(Math.max(size, position + 1))} in this list` : "";
}
