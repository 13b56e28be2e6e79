// A session's state, kept current while it is on screen.

import { call, get } from "./api.js";
import { repeat, sleep } from "./timing.js";

const REFRESH = 1_500;

export class Watched {
  state = null;
  trouble = null; // why the last refresh failed
  #listeners = [];
  #requests = 0;

  /** `signal` aborts when the view is left. */
  static async open(id, signal) {
    const session = Object.assign(new Watched(), { id, signal, path: `sessions/${id}` });
    session.state = await get(session.path);
    sleep(REFRESH).then(() => repeat(REFRESH, signal, () => session.refresh()));
    return session;
  }

  get classNames() {
    return this.state.classes.map(({ name }) => name);
  }

  /** Calls `listener` now, and whenever the part of the state that `select` picks has changed. */
  watch(select, listener) {
    let seen;
    const check = () => {
      const now = JSON.stringify(select(this.state));
      if (now === seen) return;
      seen = now;
      listener(this.state);
    };
    this.#listeners.push(check);
    check();
  }

  async refresh() {
    const request = ++this.#requests;
    const reply = await get(this.path).catch((error) => error);
    if (request !== this.#requests || this.signal.aborted) return;
    this.trouble = reply instanceof Error ? reply.message : null;
    if (!this.trouble) this.state = reply;
    for (const check of this.#listeners) check();
  }

  async change(body) {
    await call("PATCH", this.path, { body });
    await this.refresh();
  }
}
