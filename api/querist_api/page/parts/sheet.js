// The document in front of the annotator, or the reason why there is none.

import { mayWrite } from "../account.js";
import { fill, h } from "../dom.js";
import { labelText } from "../wording.js";

const GLANCE = 200; // milliseconds: a key pressed sooner was not meant for this document
const REASONS = new Map([
  ["audit", "Random audit"],
  ["overlap", "Second opinion"],
]);
const EMPTY = {
  no_documents: [
    "No documents yet",
    "They will appear here as soon as they are added.",
    "manage",
    "Add a file",
  ],
  all_labelled: ["All done", "Every document has been answered.", "progress", "See the results"],
  all_leased: ["Others have the rest", "A document will appear here if another annotator gives it back."],
  only_skipped: ["Only skipped documents are left", "You can still label them.", "find", "Find them"],
  stopped: [
    "The session has stopped",
    "Its stopping rule or budget has been met.",
    "progress",
    "See the results",
  ],
};

export class Sheet {
  element = h("article.card.sheet", { tabindex: "-1", "aria-label": "Document", "aria-live": "polite" });
  #suggested = h("p.suggestion.one-line");
  #seenAt = Infinity;
  #timer;
  #message;

  constructor(session) {
    this.session = session;
    this.wait();
  }

  /** Whether the person had seen the document when they acted. */
  seenBefore(event) {
    return event.timeStamp >= this.#seenAt;
  }

  /** Between documents. */
  wait() {
    clearTimeout(this.#timer);
    this.#seenAt = Infinity;
    this.#message = null;
    this.element.ariaBusy = "true";
    this.element.classList.add("waiting");
  }

  show({ id, text, reason, metadata }) {
    this.wait();
    this.element.classList.remove("waiting");
    const entries = Object.entries(metadata).map(([name, value]) =>
      h(
        "div",
        h("dt", name),
        h("dd", { dir: "auto" }, typeof value === "string" ? value : JSON.stringify(value)),
      ),
    );
    const long = text.length > 400;
    fill(
      this.element,
      h("header", h("bdi.id.one-line", id), REASONS.has(reason) && h("span.tag", REASONS.get(reason))),
      h(long ? "div.text.long" : "div.text", { dir: "auto", tabindex: long && "0" }, text),
      entries.length > 0 && h("dl.metadata", entries),
      this.#suggested,
    );
    this.#timer = setTimeout(() => {
      this.#seenAt = performance.now();
      this.element.ariaBusy = "false";
    }, GLANCE);
  }

  suggest(label) {
    fill(this.#suggested, label && ["Suggested: ", h("bdi", labelText(label))]);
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
    this.element.classList.remove("waiting");
    fill(this.element, h("div.empty", h("h2", title), h("p", text), link));
  }
}
