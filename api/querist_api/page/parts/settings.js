// The settings that are asked for at creation and may be changed later, and the form that saves them.

import { button, field, h } from "../dom.js";
import { form } from "../forms.js";

export function teamSettings() {
  const text = h("textarea", { rows: 3, dir: "auto", maxlength: 20_000 });
  const annotators = h("input.short", { type: "number", min: 1, max: 20, value: 1, required: true });
  return {
    element: [
      field("Instructions for annotators (optional)", text),
      field("Annotators per document", annotators),
    ],
    pick: ({ instructions, overlap }) => ({ instructions, overlap }),
    show: ({ instructions, overlap }) => ([text.value, annotators.value] = [instructions, overlap]),
    values: () => ({ instructions: text.value, overlap: annotators.valueAsNumber }),
  };
}

/**
 * A form for the part of a session that `editor.pick` selects. It follows the session until someone types
 * in it, and from then on refuses to save over a change that was made elsewhere.
 */
export function settingsForm(session, editor, action) {
  const current = () => JSON.stringify(editor.pick(session.state));
  let [shown, edited] = [null, false];

  function reset() {
    [shown, edited, reload.hidden] = [current(), false, true];
    editor.show(session.state);
  }

  async function save() {
    const values = await editor.values();
    await session.refresh();
    reload.hidden = current() === shown;
    if (!reload.hidden)
      throw new Error(
        "Not saved: someone changed this after you began. Copy what you want to keep, then load their changes.",
      );
    await session.change(values);
    reset();
    return "Saved.";
  }

  const reload = button("Load their changes", () => {
    reset();
    element.querySelector(".outcome").replaceChildren();
  });
  const element = form("form.stack", save, editor.element, h("div.row", h("button", action), reload));
  element.addEventListener("input", () => (edited = true));
  session.watch(editor.pick, () => edited || reset());
  return element;
}
