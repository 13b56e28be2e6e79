// Actions that take time and may fail.

import { fill, h } from "./dom.js";

/** A live line, and `run`, which puts there what an action returns or throws. One action at a time. */
export function outcome(working = "Working…") {
  const line = h("div.outcome", { role: "status" });
  let busy = false;
  async function run(action) {
    if (busy) return;
    busy = true;
    fill(line, working);
    try {
      fill(line, await action());
    } catch (error) {
      fill(line, h("span.error", error.message));
    } finally {
      busy = false;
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
