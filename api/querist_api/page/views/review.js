// Disagreements, and labels that the model disputes. The list holds still while they are settled.

import { get } from "../api.js";
import { button, card, fill, h } from "../dom.js";
import { count, labelText } from "../format.js";
import { outcome } from "../forms.js";
import * as outbox from "../outbox.js";
import { documentRow } from "../parts/document-row.js";

const PAGE = 20;
const REASONS = {
  tie: "The votes are tied. ",
  disagreement: "People disagree. ",
  changed: "The classes have changed since this label. ",
};

export function reviewView(session) {
  const list = h("ul.entries");
  const summary = h("p", { role: "status" }, "Looking…");
  const { line, run } = outcome("Looking…");
  const more = button("Show more", () => run(showMore));
  const shown = new Set();

  /** Settled documents leave the service's list and shift the rest, so each call reads it from the top. */
  async function load() {
    await outbox.drained();
    const { review, total, disagreements } = await get(`${session.path}/review`, {
      count: shown.size + PAGE,
    });
    return { review: review.slice(0, total), total, disagreements };
  }

  const unlisted = ({ review }) => review.filter(({ id }) => !shown.has(id));

  function append(reply) {
    for (const each of unlisted(reply).slice(0, PAGE)) {
      shown.add(each.id);
      list.append(documentRow(session, each, { decides: true, extras: note(each) }));
    }
  }

  function update(reply) {
    const { review, total, disagreements } = reply;
    const changed = review.some(({ reason }) => reason === "changed");
    if (!shown.size) append(reply);
    more.hidden = review.length >= total && !unlisted(reply).length;
    fill(
      summary,
      total
        ? `${count(disagreements, "disagreement")}, and ${count(total - disagreements, "label")} that the model disputes${changed ? " or a new class may fit" : ""}.`
        : "Nothing is left to settle: people agree, and the model disputes no label.",
    );
  }

  async function showMore() {
    const reply = await load();
    append(reply);
    update(reply);
  }

  function restart() {
    shown.clear();
    fill(list);
    return showMore();
  }

  more.hidden = true;
  session.follow(load, update);
  session.watch(
    () => session.classNames,
    () => shown.size && run(restart),
  );
  return card(
    "Labels to review",
    h("p.muted", "Your decision outranks every vote, also later ones. You can withdraw it here or in Find."),
    summary,
    list,
    h(
      "div.row",
      more,
      button("Look again", () => run(restart)),
      line,
    ),
  );
}

function note({ reason, suggestion }) {
  return h(
    "p.muted",
    REASONS[reason],
    suggestion !== null && ["The model suggests ", h("bdi", labelText(suggestion)), "."],
  );
}
