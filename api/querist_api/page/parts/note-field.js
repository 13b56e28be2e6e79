// An optional note on the next answer. Its field is out of the way until the person asks for it.
// In a search the note is the reason for an exclusion, and the reasons that were given so far are offered.

import { fill, h, keyButton, options } from "../dom.js";

const OFFERED = 30; // reasons

export class NoteField {
  #reasons = new Set();
  offers = h("datalist", { id: "reasons" });

  constructor(searching) {
    const name = searching ? "Reason" : "Note";
    this.input = h("input.note", {
      hidden: true,
      dir: "auto",
      maxlength: 2_000,
      "aria-label": name,
      placeholder: searching ? "Why you exclude it; then give your answer" : "A note on your answer or skip",
      autocomplete: "off",
      list: searching && this.offers.id,
    });
    this.button = keyButton("C", name, () => this.open());
  }

  /** The part of an answer that holds the note: nothing if there is none. */
  take() {
    const note = this.input.value.trim();
    if (!note) return {};
    this.#reasons = new Set([note, ...this.#reasons].slice(0, OFFERED));
    fill(this.offers, options([...this.#reasons]));
    return { note };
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
