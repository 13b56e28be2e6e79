// The queries of one annotator. After an answer it shows the query of the model that has learnt from it.
// A second, spare query is held for when that takes too long.

import { post, postAndForget, settled } from "./api.js";
import * as outbox from "./outbox.js";
import { sleep } from "./timing.js";

const PATIENCE = 20; // milliseconds before the spare is shown
const SPARE_TURNS = 8; // after which it is shown anyway, so that it does not go stale
const WAIT = { hurried: PATIENCE / 1000, spare: 2, idle: 10 }; // seconds
const RETRY = 1_000;

export class QueryQueue {
  #current = null;
  #held = []; // leased and not shown, oldest first: {query, due}, where `due` is a turn
  #given = []; // for undo: {query, answer}
  #turn = 0;
  #slow = false; // the last query took longer than PATIENCE, so the spare is shown at once
  #polling = new AbortController();

  /** `view` has `show(query, earlierAnswer)`, `render()`, `empty(because)` and `fail(error)`. */
  constructor(session, annotator, view) {
    Object.assign(this, { session, annotator, view });
  }

  get last() {
    return this.#given.at(-1);
  }

  /** `answer` is `{label}` or `{skip: true}`. */
  answer(answer) {
    const given = { query: this.#current, answer };
    this.#send(given.query, answer).then((accepted) => {
      if (!accepted) this.#given = this.#given.filter((each) => each !== given);
    });
    this.#given.push(given);
    this.#turn += 1;
    this.#current = null;
    this.advance();
  }

  /** Retracts the last answer and shows its document again. */
  undo() {
    const { query, answer } = this.#given.pop();
    this.#polling.abort();
    this.#send(query, { retract: true });
    if (this.#current) this.#held.unshift({ query: this.#current, due: 0 });
    this.#current = query;
    this.view.show(query, answer);
  }

  async advance() {
    this.#polling.abort();
    const { signal } = (this.#polling = new AbortController());
    const fallBack = () => signal.aborted || this.#take(this.#held[0]);
    if (!this.#take(this.#held.find(({ due }) => this.#slow || due <= this.#turn)))
      sleep(PATIENCE).then(fallBack);
    const started = performance.now();
    let wait = this.#current || this.#held.length ? WAIT.spare : WAIT.hurried;
    do {
      try {
        await this.#poll(wait, signal);
        this.#slow = performance.now() - started > PATIENCE;
        wait = WAIT.idle;
      } catch (error) {
        if (!signal.aborted && !fallBack()) this.view.fail(error);
        await sleep(RETRY);
        wait = WAIT.hurried;
      }
    } while (!this.#current && !signal.aborted);
  }

  /** Drops the suggestions, whose class names are out of date, and asks for new ones. */
  renewSuggestions() {
    const known = [this.#current, ...[...this.#held, ...this.#given].map(({ query }) => query)];
    for (const query of known.filter(Boolean))
      Object.assign(query, { suggestion: null, probabilities: null, outdated: true });
    this.advance();
  }

  /** Gives the leases back. */
  close() {
    this.#polling.abort();
    postAndForget(this.#path("releases"), { annotator: this.annotator }); // they expire anyway
  }

  /** Leases queries. A new answer aborts the call, so that no answered document is shown again. */
  async #poll(wait, signal) {
    await settled(); // or the last queue's release could take these leases too
    await outbox.drained();
    signal.throwIfAborted();
    const reply = await post(
      this.#path("queries"),
      { annotator: this.annotator, count: 2, wait },
      { signal },
    );
    signal.throwIfAborted();
    const renewed = this.#current?.outdated && reply.queries.find(({ id }) => id === this.#current.id);
    if (renewed) {
      Object.assign(this.#current, renewed, { outdated: false });
      this.view.render();
    }
    const dues = new Map(this.#held.map(({ query, due }) => [query.id, due]));
    this.#held = reply.queries
      .filter(({ id }) => id !== this.#current?.id)
      .map((query) => ({ query, due: dues.get(query.id) ?? this.#turn + SPARE_TURNS }));
    const freshest = this.#held.find(({ query }) => !dues.has(query.id));
    if (!this.#take(freshest ?? this.#held[0])) this.view.empty(reply.empty_because);
  }

  /** Shows `held`, unless a query is on screen already. Returns whether one is on screen afterwards. */
  #take(held) {
    if (held && !this.#current) {
      this.#held = this.#held.filter((each) => each !== held);
      this.#current = held.query;
      this.view.show(held.query);
    }
    return this.#current !== null;
  }

  #send(query, answer) {
    return outbox.send(this.session, this.annotator, { id: query.id, ...answer });
  }

  #path(name) {
    return `sessions/${this.session}/${name}`;
  }
}
