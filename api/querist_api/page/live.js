// How the page stays current. Whatever a view shows from the service is a feed, which is loaded again
// every few seconds, when the browser's tab comes back into view, and after each action on the page.

import { fill, h } from "./dom.js";
import { sleep } from "./timing.js";

const PAUSE = 3_000; // milliseconds between loads
const feeds = new Set();

export class Feed {
  failure = null; // the message of the last load, if it failed
  #shown;
  #requests = 0;
  #newest = 0; // the last request that was answered

  /** Calls `show` whenever the result of `load` has changed, until `signal` aborts. */
  constructor(signal, load, show, pause = PAUSE) {
    Object.assign(this, { signal, load, show });
    this.#repeat(pause);
  }

  async refresh() {
    const request = ++this.#requests;
    const reply = await this.load().catch((error) => error);
    if (request < this.#newest || this.signal.aborted) return;
    this.#newest = request;
    this.failure = reply instanceof Error ? reply.message : null;
    showFailure();
    if (this.failure || JSON.stringify(reply) === this.#shown) return;
    this.#shown = JSON.stringify(reply);
    this.show(reply);
  }

  async #repeat(pause) {
    if (this.signal.aborted) return;
    feeds.add(this);
    this.signal.addEventListener("abort", () => {
      feeds.delete(this);
      showFailure();
    });
    while (!this.signal.aborted) {
      if (!document.hidden) await this.refresh();
      await sleep(pause);
    }
  }
}

export function refreshFeeds() {
  for (const feed of feeds) feed.refresh();
}

/** An outage fails every feed, so only the first failure is shown. */
function showFailure() {
  const place = document.querySelector("#outdated");
  const failure = [...feeds].find((feed) => feed.failure)?.failure ?? "";
  if (failure !== place.textContent) fill(place, failure ? h("p.notice.bad", failure) : null);
}

document.addEventListener("visibilitychange", () => document.hidden || refreshFeeds());
