// The reviewer's name, and the export.

import { ask } from "./api.js";
import { find, make } from "./dom.js";

const EXPORT_PATIENCE_MS = 3_600_000;

/** The name that is entered. The dialog cannot be dismissed until there has been one. */
export async function askName(current) {
  const { reviewers } = await ask("session");
  const [dialog, input] = [find("#naming"), find("#name")];
  find("#reviewers").replaceChildren(...reviewers.map((value) => make("option", { value })));
  let name = current;
  dialog.onsubmit = () => (name = input.value.trim());
  do {
    input.value = current ?? "";
    dialog.showModal();
    input.select();
    await new Promise((closed) => (dialog.onclose = closed));
  } while (!name);
  return name;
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
