// Actions that take time and may fail.

import { fill, h } from "./dom.js";
import { refreshFeeds } from "./live.js";

/**
 * A status line, and `run`, which shows there what an action returns or throws. It runs one action at a
 * time, and then brings the rest of the page up to date.
 */
export function outcome(working = "Working…") {
  const line = h("div.outcome", { role: "status" });
  let busy = false;
  async function run(action) {
    if (busy) return;
    busy = true;
    fill(line, working);
    try {
      fill(line, await action((progress) => fill(line, progress)));
    } catch (error) {
      fill(line, h("span.error", error.message));
    } finally {
      busy = false;
      refreshFeeds();
    }
  }
  return { line, run };
}

export function form(selector, submit, ...children) {
  const { line, run } = outcome();
  const onsubmit = (event) => {
    event.preventDefault();
    run(submit);
  };
  return h(selector, { onsubmit }, children, line);
}
