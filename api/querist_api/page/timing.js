export const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

/** Runs `action` now and then after each pause, while the page is visible and until `signal` aborts. */
export async function repeat(milliseconds, signal, action) {
  while (!signal.aborted) {
    if (!document.hidden) await action();
    await sleep(milliseconds);
  }
}
