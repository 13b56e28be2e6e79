// Keyword search, to give a rare class its first examples.

import { get } from "../api.js";
import { button, card, fill, h } from "../dom.js";
import { outcome } from "../forms.js";
import { documentRow } from "../parts/document-row.js";
import { count } from "../format.js";

const PAGE = 20;

export function findView(session) {
  const words = h("input", { type: "search", dir: "auto", autofocus: true, "aria-label": "Keywords" });
  const list = h("ul.entries");
  const { line, run } = outcome("Searching…");
  const more = button("Show more", () => run(load));
  let search, after;

  async function load() {
    const page = await get(`${session.path}/documents`, { search, after, limit: PAGE });
    list.append(...page.documents.map((found) => documentRow(session, found)));
    after = page.next;
    more.hidden = after === null;
    if (more.hidden && !list.children.length) return "No document has all of these words.";
    return `${count(list.children.length, "document")}${more.hidden ? "" : " so far"}.`;
  }

  function onsubmit(event) {
    event.preventDefault();
    run(() => {
      [search, after] = [words.value, 0];
      fill(list);
      return load();
    });
  }

  more.hidden = true;
  return card(
    "Find documents",
    h("p.muted", "Is a class rare? Search for words that it would use, and label a few examples."),
    h("form.row", { role: "search", onsubmit }, words, h("button.primary", "Search")),
    line,
    list,
    more,
  );
}
