// Tells keyboard shortcuts from typing. The first letter of a word looks like a shortcut, so a letter acts
// only after a short pause in which no other letter came. Digits and Enter act at once.

const NEXT_LETTER = 300; // milliseconds: longer catches slower typists, and delays each letter shortcut
const END_OF_TYPING = 1_000; // milliseconds without a letter, after which shortcuts work again

/** A key's name in shortcuts. Digits, and the letters of layouts that are not Latin, go by position. */
function nameOf({ key, code }) {
  if (key === "/" || /^[a-z]$/i.test(key)) return key.toUpperCase();
  return code.match(/^(?:Digit|Key)(.)$/)?.[1] ?? (code === "Slash" ? "/" : key);
}

const characterOf = ({ key }) => (/^[A-Z]\w+$/.test(key) ? "" : key); // none for "Enter" or "Dead"

export class Shortcuts {
  #pending = null; // a letter that waits: {name, text, act, timer}
  #typedAt = -Infinity;

  /**
   * `view.action(name, event)` returns what a key does, if anything. `view.typed(text)` gets what was typing,
   * and `view.hold(waiting)` is told while a letter waits.
   */
  constructor(view) {
    this.view = view;
  }

  press(event) {
    const [name, text] = [nameOf(event), characterOf(event)];
    const isLetter = /^[A-Z]$/.test(name) || (/\p{L}/u.test(text) && !/^\d$/.test(name));
    const typing = this.#typing(event);
    const act = this.view.action(name, event);
    if (!act && !isLetter && !(text && this.busy(event))) return;
    event.preventDefault();
    if (event.repeat) return;

    const continuesWord = this.#pending && this.#pending.name !== name && (isLetter || !act);
    if (continuesWord || !act || (typing && isLetter)) {
      this.#typedAt = event.timeStamp;
      return this.view.typed((this.#takePending()?.text ?? "") + text);
    }
    if (typing && name !== "/") return;
    this.#takePending()?.act();
    if (!isLetter) return act();
    this.#pending = { name, text, act, timer: setTimeout(() => this.#takePending().act(), NEXT_LETTER) };
    this.view.hold(true);
  }

  /** Whether a key may be part of a word. */
  busy(event) {
    return this.#pending !== null || this.#typing(event);
  }

  #typing({ timeStamp }) {
    return timeStamp - this.#typedAt < END_OF_TYPING;
  }

  /** Forgets recent keys, as when the person has gone on in a text field or with the mouse. */
  reset() {
    this.#takePending();
    this.#typedAt = -Infinity;
  }

  #takePending() {
    const pending = this.#pending;
    clearTimeout(pending?.timer);
    this.#pending = null;
    this.view.hold(false);
    return pending;
  }
}
