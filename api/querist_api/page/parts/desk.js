// Labelling by key or click: joins the feed of queries to the sheet and the class buttons.

import { annotator } from "../account.js";
import { fill, h } from "../dom.js";
import { Feed } from "../feed.js";
import { classesOf, labelText } from "../wording.js";
import { Choices, DIGITS } from "./choices.js";
import { Sheet } from "./sheet.js";

export class Desk {
  #query = null;

  /** `suggestions` is the checkbox that shows them. */
  constructor(session, suggestions) {
    this.suggestions = suggestions;
    this.multiLabel = session.state.multi_label;
    this.sheet = new Sheet(session);
    this.choices = new Choices(this.multiLabel, (name, event) => this.#pick(name, event));
    this.confirm = action("Enter", "", (event) => this.#confirm(event), "primary");
    this.accept = action("A", "Accept", () => this.#accept());
    this.skip = action("S", "Skip", (event) => this.#answer({ skip: true }, event));
    this.undo = action("U", "Undo", () => this.#undo());
    this.last = h("p.muted.one-line", { role: "status" });
    this.element = h(
      "div.desk",
      this.sheet.element,
      h("div.stack", this.choices.element, h("div.actions", this.confirm, this.accept, this.skip, this.undo)),
      this.last,
    );

    const { signal } = session;
    this.start = () => {
      this.feed?.close();
      this.sheet.wait();
      this.feed = new Feed(session.id, annotator(), this);
      this.feed.advance();
    };
    this.start();
    session.watch(
      ({ classes }) => classes,
      ({ classes }) => {
        this.choices.setClasses(classes);
        this.#render();
      },
    );
    suggestions.addEventListener("change", () => this.#render());
    addEventListener("keydown", (event) => this.#key(event), { signal });
    signal.addEventListener("abort", () => this.feed.close());
  }

  show(query, earlier) {
    this.#query = query;
    this.sheet.show(query);
    this.choices.select(classesOf(earlier?.label));
    this.#render();
  }

  empty(because) {
    this.sheet.empty(because);
    this.#clear();
  }

  fail(error) {
    this.sheet.say("No document to show", `${error.message} Trying again…`);
    this.#clear();
  }

  #clear() {
    this.#query = null;
    this.#render();
  }

  get #suggestion() {
    return (this.suggestions.checked && this.#query?.suggestion) || null;
  }

  #render() {
    const suggestion = this.#suggestion;
    this.sheet.suggest(suggestion);
    this.choices.suggest(suggestion ? this.#query : {});
    this.choices.element.inert = this.skip.disabled = !this.#query;
    this.confirm.disabled = this.multiLabel ? !this.#query : !suggestion;
    this.confirm.hidden = !this.multiLabel && !this.suggestions.checked;
    this.confirm.lastChild.textContent = this.multiLabel ? "Save" : "Accept";
    this.accept.disabled = !suggestion;
    this.accept.hidden = !this.multiLabel || !this.suggestions.checked;
    this.undo.disabled = !this.feed.last;
  }

  #pick(name, event) {
    if (name === undefined || !this.sheet.seenBefore(event)) return;
    if (!this.multiLabel) return this.#answer({ label: name }, event);
    this.choices.toggle(name);
    if (event.detail) this.#focus(); // after a click, Enter must save and not press this button again
  }

  #confirm(event) {
    const label = this.multiLabel ? this.choices.selected : this.#suggestion;
    if (label) this.#answer({ label }, event);
  }

  #accept() {
    this.choices.select(this.#suggestion);
    this.#focus();
  }

  #answer(answer, event) {
    if (!this.sheet.seenBefore(event)) return;
    const said = answer.skip ? "Skipped" : labelText(answer.label);
    fill(this.last, h("strong", h("bdi", said)), ": ", h("bdi", this.#query.text.slice(0, 200)));
    this.sheet.wait();
    this.#focus();
    this.feed.answer(answer);
    this.undo.disabled = false;
  }

  #undo() {
    if (!this.feed.last) return;
    this.#focus();
    this.feed.undo();
    fill(this.last, "Your answer is taken back.");
  }

  #focus() {
    if (document.activeElement !== this.choices.search) this.sheet.element.focus({ preventScroll: true });
    if (this.sheet.element.getBoundingClientRect().top < 0) this.sheet.element.scrollIntoView();
  }

  #key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    const act = event.target === this.choices.search ? this.#searchKey(event) : this.#shortcut(event);
    if (!act) return;
    event.preventDefault();
    if (!event.repeat) act();
  }

  #searchKey(event) {
    if (event.key === "Escape") return () => this.sheet.element.focus();
    if (event.key !== "Enter") return null;
    if (this.choices.search.value) return () => this.#pick(this.choices.match, event);
    return () => this.#confirm(event);
  }

  #shortcut(event) {
    if (event.target.matches("input:not([type=checkbox])")) return null;
    if (event.key === "Enter")
      return event.target.matches("a, button, summary") ? null : () => this.#confirm(event);
    if (event.key === "/") return () => this.choices.search.focus();
    const place = DIGITS.indexOf(event.code.match(/^Digit(\d)$/)?.[1] ?? event.key); // AZERTY needs no Shift
    if (place >= 0) return () => this.#pick(this.choices.nameAt(place), event);
    return {
      a: () => this.multiLabel && this.accept.click(),
      s: () => this.#answer({ skip: true }, event),
      u: () => this.#undo(),
      h: () => this.suggestions.click(),
    }[event.key.toLowerCase()];
  }
}

function action(key, text, onclick, kind = "plain") {
  const attributes = { type: "button", "aria-keyshortcuts": key, onclick };
  return h(`button.${kind}`, attributes, h("kbd", { "aria-hidden": "true" }, key), h("span", text));
}
