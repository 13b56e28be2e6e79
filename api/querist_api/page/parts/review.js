// Labels that deserve a second look. The list holds still while they are mended.

import { get } from "../api.js";
import { button, card, fill, h } from "../dom.js";
import { outcome } from "../forms.js";
import * as outbox from "../outbox.js";
import { labelText } from "../format.js";
import { documentRow } from "./document-row.js";

const SHOWN = 10;

export function reviewCard(session) {
  const list = h("ul.entries");
  const { line, run } = outcome("Looking…");

  async function load() {
    await outbox.drained();
    const { review } = await get(`${session.path}/review`, { count: SHOWN });
    const disputed = review.filter(({ reason, doubt }) => reason === "tie" || doubt > 0.5);
    fill(
      list,
      disputed.map((each) => documentRow(session, each, { extras: note(each) })),
    );
    return disputed.length === 0 && "There are no ties, and the model disputes no label.";
  }

  run(load);
  return card(
    "Labels to review",
    line,
    list,
    button("Look again", () => run(load)),
  );
}

function note({ reason, suggestion }) {
  const tie = reason === "tie" && "Annotators are tied. ";
  return h("p.muted", tie, "The model suggests ", h("bdi", labelText(suggestion)), ".");
}
