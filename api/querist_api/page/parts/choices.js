// The classes as buttons, with the model's probabilities, and a search box when there are many.

import { fill, h } from "../dom.js";
import { classesOf, fold, labelText, percent } from "../wording.js";

export const DIGITS = [..."1234567890"];

export class Choices {
  #buttons = new Map(); // by class name
  #list = h("div.choices", { role: "group", "aria-label": "Classes" });
  #status = h("p.muted.one-line", { role: "status" });
  search = h("input", {
    type: "search",
    placeholder: "Find a class: press /, type, then Enter",
    "aria-label": "Find a class",
    autocomplete: "off",
    oninput: () => this.#filter(),
  });
  element = h("div.stack", this.search, this.#list, this.#status);

  /** `pick(name, event)` is called on a click. */
  constructor(multiLabel, pick) {
    Object.assign(this, { multiLabel, pick });
  }

  setClasses(classes) {
    const selected = this.selected;
    this.#buttons = new Map(classes.map((each, place) => [each.name, this.#button(each, DIGITS[place])]));
    this.search.hidden = classes.length <= DIGITS.length;
    fill(this.#list, [...this.#buttons.values()]).classList.toggle("many", !this.search.hidden);
    this.select(selected);
  }

  nameAt(place) {
    return [...this.#buttons.keys()][place];
  }

  /** The class that Enter in the search box picks. */
  get match() {
    return [...this.#buttons].find(([, button]) => button.classList.contains("match"))?.[0];
  }

  get selected() {
    return [...this.#buttons].filter(([, button]) => button.ariaPressed === "true").map(([name]) => name);
  }

  select(names) {
    if (this.multiLabel)
      for (const [name, button] of this.#buttons) button.ariaPressed = names.includes(name);
    this.search.value = "";
    this.#filter();
  }

  toggle(name) {
    const others = this.selected.filter((each) => each !== name);
    this.select(this.selected.includes(name) ? others : [...others, name]);
  }

  suggest({ suggestion, probabilities }) {
    const shares = new Map(Object.entries(probabilities ?? {}));
    for (const [name, button] of this.#buttons) {
      button.classList.toggle("suggested", classesOf(suggestion).includes(name));
      button.style.setProperty("--share", shares.get(name) ?? 0);
      button.lastChild.textContent = shares.has(name) ? percent(shares.get(name)) : "";
    }
  }

  #button({ name, description }, digit) {
    return h(
      "button.choice",
      { type: "button", "aria-keyshortcuts": digit, onclick: (event) => this.pick(name, event) },
      digit && h("kbd", { "aria-hidden": "true" }, digit),
      h("span.name", h("bdi", name), description && h("small", { dir: "auto" }, description)),
      h("span.share"),
    );
  }

  #filter() {
    const typed = fold(this.search.value);
    const words = typed.split(/\s+/);
    const names = [...this.#buttons.keys()].filter((name) =>
      words.every((word) => fold(name).includes(word)),
    );
    const best =
      names.find((name) => fold(name) === typed) ??
      names.find((name) => fold(name).startsWith(typed)) ??
      names[0];
    const shown = new Set(names);
    for (const [name, button] of this.#buttons) {
      button.hidden = !shown.has(name);
      button.classList.toggle("match", typed !== "" && name === best);
    }
    const chosen = this.multiLabel && ["Selected: ", h("bdi", labelText(this.selected))];
    fill(this.#status, names.length ? chosen : "No class matches.");
  }
}
