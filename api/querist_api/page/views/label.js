// The labeller, with the instructions above it, and the annotator's preferences and the latest advice below.

import { annotator, nameIsFixed, rename } from "../account.js";
import { get } from "../api.js";
import { check, checkbox, fill, h, keyHint, paragraphs } from "../dom.js";
import { tableSummary } from "../parts/finish.js";
import { Labeller } from "../parts/labeller.js";
import { count, number, plain } from "../format.js";

const HIDDEN = "querist.suggestions-hidden";
const ADVICE_EVERY = 10_000;

export function labelView(session) {
  const suggestions = checkbox(localStorage.getItem(HIDDEN) !== "true");
  suggestions.addEventListener("change", () => localStorage.setItem(HIDDEN, !suggestions.checked));
  const labeller = new Labeller(session, suggestions);

  const instructions = h("p.instructions", { tabindex: "0" });
  session.watch(
    (state) => state.instructions,
    (state) => fill(instructions, paragraphs(state.instructions)),
  );
  const name = h("input.short", {
    value: annotator(),
    readonly: nameIsFixed(),
    maxlength: 200,
    onchange: () => {
      name.value = name.value.trim() || annotator();
      rename(name.value);
      labeller.start();
    },
  });
  const preferences = h(
    "div.row.preferences",
    check(["Show suggestions ", keyHint("H")], suggestions),
    h("label.check", "Labelling as", name),
  );
  return [
    instructions,
    labeller.element,
    h("div.below", h("div.stack", labeller.last, preferences, advice(session))),
  ];
}

function advice(session) {
  const element = h("div", { role: "status" });
  function show(quality) {
    const { find, stop } = quality;
    const estimate = find
      ? `${number(find.found)} found in ${count(find.read, "document")} read.`
      : tableSummary(quality) && `Your table: ${tableSummary(quality)}`;
    fill(
      element,
      stop.advised
        ? h(
            "p.notice.good",
            h("span", h("strong", "You can stop. "), plain(stop.reason), " ", !quality.finish && estimate),
          )
        : estimate && h("p.muted", estimate),
    );
  }
  session.follow(() => get(`${session.path}/quality`), show, ADVICE_EVERY);
  return element;
}
