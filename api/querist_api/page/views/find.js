// Searching and filtering the documents, to label them in place.

import { mayWrite } from "../account.js";
import { get } from "../api.js";
import { button, card, field, fill, h, option, options, optionsOf, passage, setOptions } from "../dom.js";
import { count } from "../format.js";
import { documentRow } from "../parts/document-row.js";

const PAGE = 20;
const STATUSES = { unlabelled: { labelled: false }, labelled: { labelled: true }, skipped: { skipped: true } };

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
  const [people, label, predicted] = ["annotator", "label", "predicted"].map((name) => select(name));
  const state = select(
    "status",
    optionsOf(Object.entries({ unlabelled: "Not labelled", labelled: "Labelled", skipped: "Skipped" })),
  );
  if (location.hash.endsWith("/find/skipped")) state.value = "skipped";
  const filters = h(
    "div.row",
    field("Status", state),
    field(mayWrite() ? "Labelled as" : "Labelled by you as", label),
    mayWrite() && field("Answered by", people),
    field("Predicted as", predicted),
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
    const { status: chosen, ...others } = Object.fromEntries(given);
    fill(list);
    load({ ...others, ...STATUSES[chosen], like, limit: PAGE });
  }

  /** Lists one more page. Its reply is dropped if a newer search has begun. */
  async function load(asked) {
    [query, more.hidden] = [asked, true];
    fill(status, "Searching…");
    const page = await get(`${session.path}/documents`, asked).catch((error) => error);
    if (asked !== query) return;
    if (page instanceof Error) return void fill(status, h("span.error", page.message));
    const papers = page.documents.filter(({ duplicate_of }) => !duplicate_of);
    list.append(
      ...papers.map((found) =>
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

  /** Lists the documents most like `found`. Keywords and filters are cleared, as they would hide some. */
  function compareWith(found) {
    like = found?.id;
    if (found) form.reset();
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
  session.watch(
    () => session.classNames,
    () => {
      for (const each of [label, predicted]) setOptions(each, option("", "Any"), options(session.classNames));
      search();
    },
  );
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
