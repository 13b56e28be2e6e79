// References that were joined as one paper, and pairs that may be one, for people to decide.

import { get, post } from "../api.js";
import { button, fill, h, panel } from "../dom.js";
import { count, number } from "../format.js";
import { outcome } from "../forms.js";
import { asReference } from "./reference.js";

const PAGE = 10;

export function duplicatesCard(session) {
  const { line, run } = outcome();
  const card = panel("Duplicates", line);
  const joins = h("details"); // kept, so that it stays open
  const first = { doubtful: 0, joins: 0 }; // of each list's page

  async function load() {
    if (!(await get(`${session.path}/layouts`)).has_references) return null;
    const page = (list) => get(`${session.path}/duplicates`, { after: first[list], limit: PAGE });
    const [one, other] = await Promise.all([page("joins"), page("doubtful")]);
    return { ...one, doubtful: other.doubtful, first: { ...first } };
  }

  const decide = (text, pair, same, done) =>
    button(text, () =>
      run(async () => {
        await post(`${session.path}/duplicates`, { ids: pair.map(({ id }) => id), same });
        return done;
      }),
    );

  function pager(list, total) {
    const turn = (text, step) => button(text, () => run(() => void (first[list] += step)), "link");
    return h(
      "div.row",
      first[list] > 0 && turn("Previous", -PAGE),
      first[list] + PAGE < total && turn("Next", PAGE),
    );
  }

  const doubt = (pair) =>
    entry(
      pair.map(record),
      h(
        "div.row",
        decide("Same paper", pair, true, "Joined. The paper is screened once."),
        decide("Different papers", pair, false, "Both are screened."),
      ),
    );

  const paper = ([screened, ...others]) =>
    entry(
      record(screened),
      others.map((each) => [
        record(each),
        h("div.row", decide("Not the same paper", [screened, each], false, "Both are screened.")),
      ]),
    );

  function show(found) {
    if (!found) return card.show(null);
    const { records, joins_in_all, doubtful_in_all } = found;
    const total = Object.values(records.by_file).reduce((sum, each) => sum + each, 0);
    joins.hidden = !joins_in_all;
    fill(
      joins,
      h("summary", `${count(joins_in_all, "paper")} with several records`),
      h("ul.entries", found.joins.map(paper)),
      pager("joins", joins_in_all),
    );
    card.show([
      h(
        "p",
        `${count(total, "record")}, with ${count(records.duplicates, "duplicate")}. `,
        "A duplicate is not asked about, and shares its paper's decision.",
      ),
      doubtful_in_all > 0 && [
        h("h3", `Are these the same paper? (${number(doubtful_in_all)})`),
        h("ul.entries", found.doubtful.map(doubt)),
        pager("doubtful", doubtful_in_all),
      ],
      joins,
    ]);
  }

  session.follow(load, show);
  return card.element;
}

const entry = (...children) => h("li.entry", h("div.stack", children));

function record({ text, metadata, file }) {
  const body = h("div.passage", { tabindex: "0" }, asReference(text, metadata).text);
  return [file && h("p.muted", "From ", h("bdi", file)), body];
}
