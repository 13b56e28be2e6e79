// Answers on their way to the service: in order, and in the browser's storage until acknowledged.
// Each has an idempotency key, so a retry, or another tab that finds it there, does no harm.

import { post, storedKey } from "./api.js";
import { fill, h } from "./dom.js";
import { notify } from "./notices.js";
import { sleep } from "./timing.js";
import { count } from "./wording.js";

const PREFIX = "querist.unsent.";
const TIMEOUT = 15_000;
const FIRST_PAUSE = 250;
const LONGEST_PAUSE = 4_000;

let queue = Promise.resolve();
let unsent = 0;
let trouble = null;
let clock = 0;

/** Resolves to whether the service accepted the answer, however many tries that takes. */
export function send(session, annotator, answer) {
  clock = Math.max(clock + 1, Date.now()); // keys sort in the order given
  const key = `${PREFIX}${clock}-${crypto.getRandomValues(new Uint32Array(2)).join("-")}`;
  const letter = { session, annotator, answer };
  localStorage.setItem(key, JSON.stringify(letter));
  return enqueue(key, letter);
}

/** Sends what an earlier visit left behind. */
export function resume() {
  for (const key of Object.keys(localStorage).sort()) {
    if (key.startsWith(PREFIX)) enqueue(key, JSON.parse(localStorage.getItem(key)));
  }
}

export async function drained() {
  while (unsent) await queue;
}

function enqueue(key, letter) {
  unsent += 1;
  show();
  queue = queue.then(async () => {
    const accepted = await deliver(key, letter);
    localStorage.removeItem(key);
    unsent -= 1;
    trouble = null;
    show();
    return accepted;
  });
  return queue;
}

async function deliver(key, { session, annotator, answer }) {
  for (let pause = FIRST_PAUSE; ; pause = Math.min(2 * pause, LONGEST_PAUSE)) {
    try {
      if (!storedKey()) throw new Error("Nobody is signed in.");
      const settings = { headers: { "Idempotency-Key": key }, signal: AbortSignal.timeout(TIMEOUT) };
      await post(`sessions/${session}/labels`, { annotator, labels: [answer] }, settings);
      return true;
    } catch (error) {
      if (error.status >= 400 && error.status < 500 && ![401, 408, 429].includes(error.status)) {
        notify("The answer for ", h("bdi", answer.id), " was not saved. ", error.message);
        return false;
      }
      trouble = error.message;
      show();
      await sleep(pause);
    }
  }
}

function show() {
  const place = document.querySelector("#unsent");
  const text = trouble ? `${count(unsent, "answer")} not saved yet. ${trouble} Trying again…` : "";
  if (text !== place.textContent) fill(place, trouble && h("p.notice.warning", text));
}

addEventListener("beforeunload", (event) => {
  if (unsent) event.preventDefault();
});
