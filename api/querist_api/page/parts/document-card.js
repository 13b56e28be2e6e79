// The document in front of the annotator, or the reason why there is none.

import { mayWrite } from "../account.js";
import { button, fill, h, keyButton } from "../dom.js";
import { labelText, valueText } from "../format.js";
import { asReference } from "./reference.js";

const GLANCE = 200; // milliseconds: a key pressed sooner was not meant for this document
const LONG_TEXT = 400; // characters: a longer text gets smaller type and more of the screen
const REASONS = new Map([
  ["audit", "Random audit"],
  ["changed", "The classes have changed"],
  ["doubtful", "In doubt"],
  ["overlap", "Second opinion"],
  ["check", "Second opinion"],
]);
const EMPTY = {
  no_documents: [
    "No documents yet",
    "They will appear here as soon as they are added.",
    "manage",
    "Add a file",
  ],
  all_labelled: ["Nothing is left to ask", "Every document has a label.", "progress", "See the results"],
  all_leased: ["Others have the rest", "A document will appear here if another annotator gives it back."],
  only_skipped: ["Only skipped documents are left", "You can still label them.", "find/skipped", "Find them"],
  stopped: [
    "The session has stopped",
    "It has all the labels that it was set to collect.",
    "progress",
    "See the results",
  ],
};

export class DocumentCard {
  element = h("article.card.document", { tabindex: "-1", "aria-label": "Document", "aria-live": "polite" });
  #suggested = h("div.suggestion");
  #text = h("div.text", { tabindex: "0", onscroll: () => this.#markMore() });
  #more = button("Show the whole text", () => this.#expand(), "link.more");
  #seenAt = Infinity;
  #held = false;
  #timer;
  #message;

  constructor(session) {
    this.session = session;
    new ResizeObserver(() => this.#markMore()).observe(this.#text);
    this.wait();
  }

  /** Whether the person had seen the document when they acted. */
  seenBefore(event) {
    return event.timeStamp >= this.#seenAt;
  }

  /** Marks the card as busy while a key that was pressed has yet to act. */
  hold(waiting) {
    this.#held = waiting;
    if (this.#seenAt < Infinity) this.element.ariaBusy = waiting;
  }

  /** Dims the card, and takes no answer until the next document is shown. */
  wait() {
    clearTimeout(this.#timer);
    this.#seenAt = Infinity;
    this.#message = null;
    this.element.ariaBusy = "true";
    this.element.classList.add("waiting");
  }

  show({ id, text, reason, metadata }) {
    this.wait();
    this.element.classList.remove("waiting", "whole");
    const shown = asReference(text, metadata);
    const entries = Object.entries(shown.metadata).map(([name, value]) =>
      h("div", h("dt", name), h("dd", { dir: "auto" }, valueText(value))),
    );
    fill(this.#text, shown.text).classList.toggle("long", text.length > LONG_TEXT);
    fill(
      this.element,
      h("header", h("bdi.id.one-line", id), REASONS.has(reason) && h("span.tag", REASONS.get(reason))),
      h("div.reading", this.#text, this.#more),
      entries.length > 0 && h("dl.metadata", { tabindex: "0" }, entries),
      this.#suggested,
    );
    this.#text.scrollTop = 0;
    this.#markMore();
    this.#timer = setTimeout(() => {
      this.#seenAt = performance.now();
      this.element.ariaBusy = this.#held;
    }, GLANCE);
  }

  /** Scrolls the text if `key` is an arrow, Page Up, Page Down or Space. Returns whether the text moved. */
  scroll(key) {
    const [before, page] = [this.#text.scrollTop, 0.85 * this.#text.clientHeight];
    const step = { ArrowDown: page / 4, ArrowUp: -page / 4, PageDown: page, PageUp: -page, " ": page }[key];
    if (step) this.#text.scrollTop += step;
    return this.#text.scrollTop !== before;
  }

  #markMore() {
    const { scrollHeight, scrollTop, clientHeight } = this.#text;
    this.#more.hidden = scrollHeight - scrollTop - clientHeight < 4;
  }

  #expand() {
    this.element.classList.add("whole");
    this.element.focus({ preventScroll: true });
  }

  /** `edit`, if given, selects the suggested classes so that they can be changed. */
  suggest(label, edit) {
    fill(
      this.#suggested,
      label && h("p.one-line", "Suggested: ", h("bdi", labelText(label))),
      edit && label?.length > 0 && keyButton("A", "Adjust", edit, "link"),
    );
  }

  empty(because) {
    const [title, text, tab, action] = EMPTY[because];
    const link = tab && (tab !== "manage" || mayWrite());
    this.say(title, text, link && h("a.button", { href: `#/${this.session.path}/${tab}` }, action));
  }

  say(title, text, link) {
    if (this.#message === title + text) return;
    this.wait();
    this.#message = title + text;
    this.element.ariaBusy = "false";
    this.element.classList.remove("waiting", "whole");
    fill(this.element, h("div.empty", h("h2", title), h("p", text), link));
  }
}
