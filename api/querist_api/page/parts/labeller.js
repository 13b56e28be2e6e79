// Labelling by key or click: joins the queue of queries to the document card and the class buttons.

import { annotator } from "../account.js";
import { fill, h, keyButton } from "../dom.js";
import { classesOf, labelText } from "../format.js";
import { takeRefusedNote } from "../outbox.js";
import { QueryQueue } from "../query-queue.js";
import { Shortcuts } from "../shortcuts.js";
import { ClassButtons } from "./class-buttons.js";
import { DocumentCard } from "./document-card.js";
import { NoteField } from "./note-field.js";

export class Labeller {
  #query = null;
  #adjusted = false; // the person has changed the selection, so the suggestion no longer counts
  last = h("p.muted.one-line.last", { role: "status" });

  /** `suggestions` is the checkbox that shows them. */
  constructor(session, suggestions) {
    this.sessionId = session.id;
    this.suggestions = suggestions;
    this.multiLabel = session.state.multi_label;
    this.card = new DocumentCard(session);
    this.classes = new ClassButtons(this.multiLabel, (name, event) => this.#pick(name, event));
    this.confirm = keyButton("Enter", "", (event) => this.#confirm(event), "primary");
    this.none = keyButton("N", this.multiLabel ? "No class" : "None of these", (event) => this.#none(event));
    this.none.hidden = !this.multiLabel && Boolean(session.state.find); // a search has a class for the rest
    this.skip = keyButton("S", "Skip", (event) => this.#answer({ skip: true }, event));
    this.undo = keyButton("U", "Undo", () => this.#undo());
    this.note = new NoteField(Boolean(session.state.find));
    const actions = [this.confirm, this.none, this.skip, this.note.button, this.undo];
    const note = [this.note.input, this.note.offers];
    const answers = h("div.answers", this.classes.element, note, h("div.actions", actions));
    this.element = h("div.labeller", this.card.element, answers);

    this.shortcuts = new Shortcuts({
      action: (name, event) => this.#action(name, event),
      typed: (text) => this.#typed(text),
      hold: (waiting) => this.card.hold(waiting),
    });

    const { signal } = session;
    this.start = () => {
      this.queue?.close();
      this.card.wait();
      this.queue = new QueryQueue(session.id, annotator(), this);
      this.queue.advance();
    };
    this.start();
    session.watch(
      ({ classes }) => classes,
      ({ classes }) => {
        this.classes.setClasses(classes);
        if (this.#query) this.queue.renewSuggestions();
        this.render();
      },
    );
    suggestions.addEventListener("change", () => this.render());
    addEventListener("keydown", (event) => this.#key(event), { signal });
    signal.addEventListener("abort", () => {
      this.shortcuts.reset();
      this.queue.close();
    });
  }

  show(query, earlier) {
    [this.#query, this.#adjusted] = [query, false];
    this.card.show(query);
    this.classes.select(classesOf(earlier?.label));
    this.classes.scrollToTop();
    this.note.set(takeRefusedNote(this.sessionId, query.id) ?? earlier?.note);
    this.render();
  }

  empty(because) {
    this.card.empty(because);
    this.#clear();
  }

  fail(error) {
    this.card.say("No document to show", `${error.message} Trying again…`);
    this.#clear();
  }

  #clear() {
    this.#query = null;
    this.note.set();
    this.render();
  }

  get #suggestion() {
    return (this.suggestions.checked && this.#query?.suggestion) || null;
  }

  /** What Enter stores: the selected classes, or else an untouched suggestion. It never stores "no class". */
  get #proposal() {
    return [this.classes.selected, !this.#adjusted && this.#suggestion].find((label) => label?.length);
  }

  render() {
    const suggestion = this.#suggestion;
    this.card.suggest(suggestion, this.multiLabel && (() => this.#selectSuggested()));
    this.classes.suggest(suggestion ? this.#query : {});
    this.classes.element.inert = this.skip.disabled = this.none.disabled = !this.#query;
    this.note.button.disabled = !this.#query;
    this.confirm.disabled = !this.#query || !this.#proposal;
    this.confirm.hidden = !this.multiLabel && !this.suggestions.checked;
    const accepts = !this.multiLabel || (this.#proposal && !this.classes.selected.length);
    this.confirm.lastChild.textContent = accepts ? "Accept" : "Save";
    this.undo.disabled = !this.queue.last;
  }

  #pick(name, event) {
    if (name === undefined || !this.card.seenBefore(event)) return;
    if (!this.multiLabel) return this.#answer({ label: name }, event);
    this.classes.toggle(name);
    this.#adjusted = true;
    this.render();
    // Focus leaves the button so that Enter saves, unless the person is moving through them with Tab.
    if (event.type !== "click" || event.detail) this.#focus();
  }

  #confirm(event) {
    if (this.#proposal) this.#answer({ label: this.#proposal }, event);
    else if (this.#adjusted) fill(this.last, "No class is selected. Press N if none applies.");
  }

  #none(event) {
    this.#answer(this.multiLabel ? { label: [] } : { none_of_these: true }, event);
  }

  #selectSuggested() {
    if (!this.#suggestion) return;
    this.classes.select(this.#suggestion);
    this.#adjusted = true;
    this.render();
    this.#focus();
  }

  #answer(answer, event) {
    if (!this.card.seenBefore(event)) return;
    this.shortcuts.reset();
    const said = answer.skip ? "Skipped" : answer.none_of_these ? "None of these" : labelText(answer.label);
    fill(this.last, h("strong", h("bdi", said)), ": ", h("bdi", this.#query.text.slice(0, 200)));
    this.card.wait();
    this.#focus();
    this.queue.answer({ ...answer, ...this.note.take() });
    this.undo.disabled = false;
  }

  #undo() {
    if (!this.queue.last) return;
    this.#focus();
    this.queue.undo();
    fill(this.last, "Your answer is taken back.");
  }

  #focus() {
    this.card.element.focus({ preventScroll: true });
    if (this.card.element.getBoundingClientRect().top < 0) this.card.element.scrollIntoView();
  }

  #key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if ([this.classes.search, this.note.input].includes(event.target)) {
      const act = this.#fieldKey(event);
      if (act) event.preventDefault();
      if (act && !event.repeat) act();
    } else if (!event.target.matches("input:not([type=checkbox]), dialog, dialog *")) {
      const readsText = event.target.matches("body, main, .document, .text") && !this.shortcuts.busy(event);
      if (readsText && this.card.scroll(event.key)) event.preventDefault();
      else this.shortcuts.press(event);
    }
  }

  /** Typing goes to the search for classes, if there is one. */
  #typed(text) {
    if (this.#query && this.classes.searchFor(text)) this.shortcuts.reset();
    else fill(this.last, "That looked like typing, so nothing was stored.");
  }

  /** What a key does in the search box or the note, other than typing. */
  #fieldKey(event) {
    const leave = () => this.#focus();
    if (event.target === this.note.input) return { Escape: leave, Enter: leave }[event.key];
    return {
      Escape: leave,
      Enter: () => this.#pick(this.classes.match, event),
      ArrowDown: () => this.classes.moveMatch(1),
      ArrowUp: () => this.classes.moveMatch(-1),
    }[event.key];
  }

  #action(key, event) {
    if (key === "Enter") return event.target.matches("a, button, summary") ? null : () => this.#confirm(event);
    const name = this.classes.withKey(key);
    if (name !== undefined) return () => this.#pick(name, event);
    return {
      "/": () => this.classes.searchFor(""),
      A: this.multiLabel && (() => this.#selectSuggested()),
      N: !this.none.hidden && (() => this.#none(event)),
      S: () => this.#answer({ skip: true }, event),
      C: () => this.#query && this.note.open(),
      U: () => this.#undo(),
      H: () => this.suggestions.click(),
    }[key];
  }
}
