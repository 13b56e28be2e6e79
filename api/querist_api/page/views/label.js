// The labeller, with the instructions above it, and the annotator's preferences and the latest advice below.

import { annotator, nameIsFixed, rename } from "../account.js";
import { get } from "../api.js";
import { check, checkbox, fill, h, keyHint } from "../dom.js";
import { Labeller } from "../parts/labeller.js";
import { repeat } from "../timing.js";
import { count, interval, number, percent, plain } from "../format.js";

const HIDDEN = "querist.suggestions-hidden";
const ADVICE_EVERY = 10_000;

export function labelView(session) {
  const suggestions = checkbox(localStorage.getItem(HIDDEN) !== "true");
  suggestions.addEventListener("change", () => localStorage.setItem(HIDDEN, !suggestions.checked));
  const labeller = new Labeller(session, suggestions);

  const instructions = h("p.instructions", { dir: "auto", tabindex: "0" });
  session.watch(
    (state) => state.instructions,
    (state) => fill(instructions, state.instructions),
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
  let assessed = 0;
  repeat(ADVICE_EVERY, session.signal, async () => {
    if (assessed === session.state.labelled) return;
    const quality = await get(`${session.path}/quality`).catch(() => null); // the session's frame shows outages
    if (!quality) return;
    const { labels, accuracy, find, stop } = quality;
    assessed = labels;
    const estimate = find
      ? `${number(find.found)} found in ${count(find.read, "document")} read.`
      : accuracy && `Estimated accuracy: ${percent(accuracy.estimate)} (${interval(accuracy)}).`;
    fill(
      element,
      stop.advised
        ? h("p.notice.good", h("span", h("strong", "You can stop. "), plain(stop.reason), " ", estimate))
        : estimate && h("p.muted", estimate),
    );
  });
  return element;
}
