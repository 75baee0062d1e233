// The reviewer's seat, and the export.

import { ask } from "./api.js";
import { find, make } from "./dom.js";

const EXPORT_PATIENCE_MS = 3_600_000;

/** The reviewer's name, and whether they are blind. The dialog cannot be dismissed until there has been a name. */
export async function askSeat(current) {
  const { reviewers, blind } = await ask("session");
  const [dialog, input, unseen] = [find("#naming"), find("#name"), find("#unseen")];
  find("#reviewers").replaceChildren(...reviewers.map((value) => make("option", { value })));
  Object.assign(unseen, { checked: blind || current?.blind, disabled: blind });
  input.value = current?.reviewer ?? "";
  let seat = current;
  dialog.onsubmit = () => void (seat = { reviewer: input.value.trim(), blind: unseen.checked });
  do {
    dialog.showModal();
    input.select();
    await new Promise((closed) => (dialog.onclose = closed));
  } while (!seat);
  return seat;
}

export async function offerExport() {
  const { folder, exists } = await ask("export");
  const write = find("#write");
  const say = (...sentences) => find("#outcome").replaceChildren(...sentences.map((each) => make("p", {}, each)));
  say(
    `This writes everyone's answers to ${folder}, as tables that dubio trains on. The original table is not changed.`,
    ...(exists ? ["The earlier export there will be replaced, with any edits that were made to it."] : []),
  );
  Object.assign(write, { textContent: exists ? "Replace the export" : "Export", hidden: false, disabled: false });
  write.onclick = async () => {
    write.disabled = true;
    say("Writing…");
    try {
      const { summary } = await ask("export", { overwrite: exists }, EXPORT_PATIENCE_MS);
      say(`Written to ${folder}.`, ...summary);
    } catch (error) {
      say("Nothing was exported.", error.message);
    }
    write.hidden = true;
    write.nextElementSibling.focus();
  };
  find("#exporting").showModal();
}
