// A dialog that asks for confirmation before something is deleted or replaced.

import { button, h } from "./dom.js";

/** Resolves to the key of the answer that was picked, or to "" if none was. `answers` maps keys to words. */
export function ask(question, explanation, answers, cancel = "Cancel") {
  const answer = ([key, words]) => button(words, () => dialog.close(key), "danger");
  const dialog = h(
    "dialog.card",
    { "aria-labelledby": "question" },
    h("h2", { id: "question" }, question),
    h("p", explanation),
    h(
      "div.row",
      button(cancel, () => dialog.close()),
      Object.entries(answers).map(answer),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue);
    }),
  );
}
