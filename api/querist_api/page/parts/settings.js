// The settings that are asked for at creation and may be changed later.

import { field, h } from "../dom.js";

export function teamSettings({ instructions = "", overlap = 1 } = {}) {
  const text = h("textarea", { rows: 2, dir: "auto" }, instructions);
  const annotators = h("input.short", { type: "number", min: 1, max: 20, value: overlap, required: true });
  return {
    fields: [
      field("Instructions for annotators (optional)", text),
      field("Annotators per document", annotators),
    ],
    values: () => ({ instructions: text.value, overlap: annotators.valueAsNumber }),
  };
}
