// The list of sessions.

import { keys, mayCreate } from "../account.js";
import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { number } from "../format.js";
import { Feed } from "../live.js";

export function sessionsView(signal) {
  const list = h("div");
  const none = mayCreate() ? "Start one from a file of texts." : "Ask an admin to give you one.";
  const show = (sessions) =>
    fill(
      list,
      sessions.length
        ? h("ul.tiles", sessions.map(tile))
        : h("section.card.empty", h("h2", "No sessions yet"), h("p", none)),
    );
  new Feed(signal, load, show);
  return [
    h(
      "div.heading",
      h("h1", "Sessions"),
      mayCreate() && h("a.button.primary", { href: "#/new" }, "New session"),
    ),
    list,
  ];
}

/** The sessions that any of the person's keys reaches. */
async function load() {
  const replies = await Promise.all(keys().map((key) => call("GET", "sessions", { key })));
  const byId = new Map(replies.flatMap(({ sessions }) => sessions).map((each) => [each.id, each]));
  return [...byId.keys()].sort().map((id) => byId.get(id));
}

function tile({ id, classes, labelled, pool, ready, error }) {
  const names = classes.slice(0, 12).map(({ name }, place) => [place > 0 && ", ", h("bdi", name)]);
  const state = error ? h("span.error", " · has an error") : !ready && " · preparing";
  return h(
    "li",
    h(
      "a.card",
      { href: `#/sessions/${id}` },
      h("h2", id),
      h("p.muted.one-line", names),
      h("progress", { value: labelled, max: pool || 1, "aria-hidden": "true" }),
      h("p", `${number(labelled)} of ${number(pool)} labelled`, state),
    ),
  );
}
