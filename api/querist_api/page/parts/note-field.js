// An optional note on the next answer. Its field is out of the way until the person asks for it.

import { h, keyButton } from "../dom.js";

export class NoteField {
  input = h("input.note", {
    hidden: true,
    dir: "auto",
    maxlength: 2_000,
    "aria-label": "Note",
    placeholder: "A note on your answer or skip",
    autocomplete: "off",
  });
  button = keyButton("C", "Note", () => this.open());

  /** The part of an answer that holds the note: nothing if there is none. */
  get fields() {
    const note = this.input.value.trim();
    return note ? { note } : {};
  }

  open() {
    this.input.hidden = false;
    this.input.focus();
  }

  set(note = "") {
    [this.input.value, this.input.hidden] = [note, !note];
    this.input.dispatchEvent(new Event("input")); // sets its direction
  }
}
