// Adding a further file to a session.

import { card, h } from "../dom.js";
import { count, number } from "../format.js";
import { form } from "../forms.js";
import { changes, filePicker, notes } from "./file-picker.js";

export function documentsCard(session) {
  const picker = filePicker(() => ({ session: session.id }));
  async function add() {
    await picker.preview();
    const reply = await picker.send(`${session.path}/documents`).catch((error) => {
      picker.read(); // the session may have changed since the preview, and now leave rows in doubt
      throw error;
    });
    picker.hide();
    await session.refresh();
    const parts = [`Added ${count(reply.added, "document")}`, ...changes(reply)];
    if (reply.empty) parts.push(`${number(reply.empty)} without text`);
    return h("div.stack", h("p", `${parts.join("; ")}.`), notes(reply));
  }
  return card("Add documents", form("form.stack", add, picker.element, h("button", "Add the file")));
}
