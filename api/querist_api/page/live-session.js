// A session's state, kept current while it is on screen.

import { call, get } from "./api.js";
import { fill, h } from "./dom.js";
import { repeat, sleep } from "./timing.js";

const REFRESH = 1_500;
const FOLLOW = 3_000;

export class LiveSession {
  state = null;
  trouble = null; // why the last refresh failed
  #listeners = [];
  #requests = 0;
  #newest = 0; // the request whose reply is in `state`

  /** `signal` aborts when the view is left. */
  static async open(id, signal) {
    const session = Object.assign(new LiveSession(), { id, signal, path: `sessions/${id}` });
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

  /** Calls `show` whenever what `load` fetches has changed. Returns the place where failures appear. */
  follow(load, show) {
    const errors = h("div", { role: "alert" });
    let seen;
    repeat(FOLLOW, this.signal, async () => {
      const reply = await load().catch((error) => error);
      const failed = reply instanceof Error;
      fill(errors, failed && !this.trouble && h("p.notice.bad", reply.message));
      if (failed || JSON.stringify(reply) === seen) return;
      seen = JSON.stringify(reply);
      show(reply);
    });
    return errors;
  }

  async refresh() {
    const request = ++this.#requests;
    const reply = await get(this.path).catch((error) => error);
    if (request < this.#newest || this.signal.aborted) return;
    this.#newest = request;
    this.trouble = reply instanceof Error ? reply.message : null;
    if (!this.trouble) this.state = reply;
    for (const check of this.#listeners) check();
  }

  /** The service refuses it if the settings are no longer those in `state`. */
  async change(body) {
    const headers = { "If-Match": `"${this.state.version}"` };
    await call("PATCH", this.path, { body, headers }).finally(() => this.refresh());
  }
}
