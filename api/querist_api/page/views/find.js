// Searching and filtering the documents, to label them in place.

import { mayWrite } from "../account.js";
import { get } from "../api.js";
import { button, card, field, fill, h, option, options, passage, setOptions } from "../dom.js";
import { count } from "../format.js";
import { documentRow } from "../parts/document-row.js";

const PAGE = 20;

export function findView(session) {
  const words = h("input", {
    name: "search",
    type: "search",
    dir: "auto",
    maxlength: 1_000,
    autofocus: true,
    "aria-label": "Keywords",
    placeholder: "Keywords",
  });
  const select = (name, ...choices) => h("select", { name, onchange: search }, option("", "Any"), choices);
  const people = select("annotator");
  const filters = h(
    "div.row",
    field("Status", select("labelled", option("false", "Not labelled"), option("true", "Labelled"))),
    field(mayWrite() ? "Labelled as" : "Labelled by you as", select("label", options(session.classNames))),
    mayWrite() && field("Labelled by", people),
    field("Predicted as", select("predicted", options(session.classNames))),
  );
  const onsubmit = (event) => (event.preventDefault(), search());
  const form = h(
    "form.stack",
    { role: "search", onsubmit },
    h("div.row", words, h("button.primary", "Search")),
    filters,
  );
  const [example, status, list] = [h("div.stack"), h("p.outcome", { role: "status" }), h("ul.entries")];
  const more = button("Show more", () => load(query));
  let [like, query] = [null, null];

  function search() {
    const given = [...new FormData(form)].filter(([, value]) => value);
    fill(list);
    load({ ...Object.fromEntries(given), like, limit: PAGE });
  }

  /** A newer search takes the place of one that is still on its way. */
  async function load(asked) {
    [query, more.hidden] = [asked, true];
    fill(status, "Searching…");
    const page = await get(`${session.path}/documents`, asked).catch((error) => error);
    if (asked !== query) return;
    if (page instanceof Error) return void fill(status, h("span.error", page.message));
    list.append(
      ...page.documents.map((found) =>
        documentRow(session, found, { extras: button("More like this", () => compareWith(found), "link") }),
      ),
    );
    [query, more.hidden] = [{ ...asked, after: page.next }, page.next === null];
    const listed = list.children.length;
    fill(
      status,
      listed || !more.hidden
        ? `${count(listed, "document")}${more.hidden ? "" : " so far"}.`
        : "No document matches.",
    );
  }

  /** Keywords are cleared, since the point is to reach texts that put it in other words. */
  function compareWith(found) {
    [like, words.value] = [found?.id, ""];
    fill(
      example,
      found &&
        h(
          "div.notice",
          h("div", h("strong", "Most like this first"), passage(found.text)),
          button("Clear", () => compareWith(null)),
        ),
    );
    words.focus();
    search();
  }

  if (mayWrite()) {
    const names = async () => (await get(`${session.path}/annotators`)).annotators.map(({ name }) => name);
    session.follow(names, (current) => setOptions(people, option("", "Any"), options(current)));
  }
  search();
  return card(
    "Find documents",
    h("p.muted", "Is a class rare? Search for words that it would use, and label a few examples."),
    form,
    example,
    status,
    list,
    more,
  );
}
