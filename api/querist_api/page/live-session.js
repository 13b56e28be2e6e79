// A session's state, kept current while it is on screen.

import { call, get } from "./api.js";
import { Feed } from "./live.js";

const STATE_PAUSE = 1_500; // milliseconds between loads of the state

export class LiveSession {
  #listeners = [];
  #feed;

  /** `signal` aborts when the view is left. */
  static async open(id, signal) {
    return new LiveSession(await get(`sessions/${id}`), signal);
  }

  constructor(state, signal) {
    Object.assign(this, { state, signal, id: state.id, path: `sessions/${state.id}` });
    const show = (newer) => {
      this.state = newer;
      for (const check of this.#listeners) check();
    };
    this.#feed = new Feed(signal, () => get(this.path), show, STATE_PAUSE);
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

  /** Calls `show` with what `load` fetches, at once and whenever it has changed. */
  follow(load, show, pause) {
    new Feed(this.signal, load, show, pause);
  }

  /** Resolves once `state` has been loaded again. */
  refresh() {
    return this.#feed.refresh();
  }

  /** Changes settings. The service refuses if someone else has changed them since `state` was loaded. */
  async change(body) {
    const headers = { "If-Match": `"${this.state.version}"` };
    await call("PATCH", this.path, { body, headers }).finally(() => this.refresh());
  }
}
