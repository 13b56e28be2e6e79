// The classes as buttons, with the model's probabilities. When there are many, the likeliest come first
// and a box searches them. Digits always mean the same classes; the likeliest have letters.

import { fill, h, keyHint } from "../dom.js";
import { classesOf, fold, labelText, percent } from "../format.js";

const DIGITS = [..."1234567890"];
const LETTERS = [..."QWERT"];
const LIKELY = 0.005; // a class with a lower probability, shown as 0%, is not among the likeliest

export class ClassButtons {
  #buttons = new Map(); // by class name, in the session's order
  #likeliest = [];
  #shown = [];
  #match = 0; // the place in `#shown` of the class that Enter picks
  #list = h("div.choices", { role: "group", "aria-label": "Classes" });
  #status = h("p.muted.one-line", { role: "status" });
  search = h("input", {
    type: "search",
    placeholder: "Find a class",
    "aria-label": "Find a class",
    "aria-keyshortcuts": "/",
    autocomplete: "off",
    oninput: () => this.#arrange(),
  });
  #searchBox = h("div.class-search", this.search, keyHint("/"));
  element = h("div.classes", this.#searchBox, this.#list, this.#status);

  /** `pick(name, event)` is called on a click. */
  constructor(multiLabel, pick) {
    Object.assign(this, { multiLabel, pick });
  }

  get #many() {
    return this.#buttons.size > DIGITS.length;
  }

  setClasses(classes) {
    const selected = this.selected;
    this.#buttons = new Map(classes.map((each) => [each.name, this.#button(each)]));
    this.#likeliest = [];
    this.#searchBox.hidden = !this.#many;
    this.element.classList.toggle("many", this.#many);
    this.select(selected);
  }

  /** The class that a digit or an upper-case letter picks. */
  withKey(key) {
    return this.#likeliest[LETTERS.indexOf(key)] ?? [...this.#buttons.keys()][DIGITS.indexOf(key)];
  }

  /** Goes on with `text` in the search box. Returns false if there are too few classes to have one. */
  searchFor(text) {
    if (!this.#many) return false;
    this.search.focus();
    this.search.value += text;
    this.#arrange();
    return true;
  }

  /** The class that Enter in the search box picks. */
  get match() {
    return this.search.value.trim() ? this.#shown[this.#match] : undefined;
  }

  moveMatch(step) {
    this.#match = Math.max(0, Math.min(this.#match + step, this.#shown.length - 1));
    for (const [name, button] of this.#buttons) button.classList.toggle("match", name === this.match);
    this.#buttons.get(this.match)?.scrollIntoView({ block: "nearest" });
  }

  get selected() {
    return [...this.#buttons].filter(([, button]) => button.ariaPressed === "true").map(([name]) => name);
  }

  select(names) {
    if (this.multiLabel)
      for (const [name, button] of this.#buttons) button.ariaPressed = names.includes(name);
    this.search.value = "";
    this.#arrange();
  }

  toggle(name) {
    const others = this.selected.filter((each) => each !== name);
    this.select(this.selected.includes(name) ? others : [...others, name]);
  }

  suggest({ suggestion, probabilities }) {
    const shares = new Map(Object.entries(probabilities ?? {}).filter(([name]) => this.#buttons.has(name)));
    const ranked = [...shares.keys()].sort((one, other) => shares.get(other) - shares.get(one));
    this.#likeliest = this.#many
      ? ranked.slice(0, LETTERS.length).filter((name) => shares.get(name) >= LIKELY)
      : [];
    for (const [place, [name, button]] of [...this.#buttons].entries()) {
      const key = LETTERS[this.#likeliest.indexOf(name)] ?? DIGITS[place] ?? "";
      button.ariaKeyShortcuts = button.firstChild.textContent = key;
      button.classList.toggle("suggested", classesOf(suggestion).includes(name));
      button.style.setProperty("--share", shares.get(name) ?? 0);
      button.lastChild.textContent = shares.has(name) ? percent(shares.get(name)) : "";
    }
    this.#arrange();
  }

  #button({ name, description }) {
    return h(
      "button.choice",
      { type: "button", onclick: (event) => this.pick(name, event) },
      keyHint(),
      h("span.name", h("bdi", name), description && h("small", { dir: "auto" }, description)),
      h("span.share"),
    );
  }

  /** Lists the classes that the search finds. An unchanged list keeps its focus and scroll position. */
  #arrange() {
    this.#shown = matches([...new Set([...this.#likeliest, ...this.#buttons.keys()])], this.search.value);
    const [buttons, listed] = [this.#shown.map((name) => this.#buttons.get(name)), [...this.#list.children]];
    if (buttons.length !== listed.length || buttons.some((button, place) => button !== listed[place]))
      fill(this.#list, buttons).scrollTop = 0;
    this.moveMatch(-Infinity);
    const chosen = this.multiLabel && this.#many && ["Selected: ", h("bdi", labelText(this.selected))];
    fill(this.#status, buttons.length ? chosen : this.#buttons.size ? "No class matches." : "No classes yet.");
  }

  scrollToTop() {
    this.#list.scrollTop = 0;
  }
}

/** The names that have every typed word: the exact name first, then those that begin with the words. */
function matches(names, typed) {
  const spaced = (text) => fold(text).replace(/[\s_-]+/g, " ");
  const [wanted, words] = [spaced(typed), spaced(typed).split(" ")];
  const rank = (name) =>
    [fold(name) === fold(typed), spaced(name) === wanted, spaced(name).startsWith(wanted), true].indexOf(
      true,
    );
  if (!wanted) return names;
  const found = names.filter((name) => words.every((word) => spaced(name).includes(word)));
  return found.sort((one, other) => rank(one) - rank(other));
}
