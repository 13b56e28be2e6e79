// Answers on their way to the service: in order, and in the browser's storage until acknowledged.
// Each has an idempotency key, so a retry, or another tab that finds it there, does no harm.
// An answer is sent only while the person who gave it is signed in.

import * as account from "./account.js";
import { post } from "./api.js";
import { fill, h } from "./dom.js";
import { count } from "./format.js";
import { notify } from "./notices.js";
import { sleep } from "./timing.js";

const PREFIX = "querist.unsent.";
const TIMEOUT = 15_000;
const FIRST_PAUSE = 250;
const LONGEST_PAUSE = 4_000;

const queued = new Set(); // storage keys
const refusedNotes = new Map(); // by session and document
let queue = Promise.resolve();
let trouble = null;
let clock = 0;

/** Resolves to whether the service stored the answer, however many tries that takes. */
export function send(session, annotator, answer) {
  clock = Math.max(clock + 1, Date.now()); // keys sort in the order given
  const key = `${PREFIX}${clock}-${crypto.getRandomValues(new Uint32Array(2)).join("-")}`;
  const entry = { session, annotator, answer, personal: account.nameIsFixed() };
  localStorage.setItem(key, JSON.stringify(entry));
  return enqueue(key, entry);
}

/** Sends what the person who is signed in left behind on an earlier visit. */
export function resume() {
  for (const [key, entry] of stored()) if (isOwn(entry) && !queued.has(key)) enqueue(key, entry);
}

export async function drained() {
  while (queued.size) await queue;
}

/** The note of an answer that the service refused, to fill in again. It is given once. */
export function takeRefusedNote(session, id) {
  const note = refusedNotes.get(`${session}/${id}`);
  refusedNotes.delete(`${session}/${id}`);
  return note;
}

export const unsent = () => queued.size;

/** The names of those whose answers are in this browser, with how many each has. */
export function owners() {
  const groups = Map.groupBy(stored(), ([, { annotator }]) => annotator);
  return [...groups].map(([name, entries]) => [name, entries.length]);
}

function stored() {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
  return keys.sort().map((key) => [key, JSON.parse(localStorage.getItem(key))]);
}

/**
 * Whether the person who is signed in gave this answer. It is `personal` if its key named an annotator.
 * Any key that names nobody may send the others.
 */
function isOwn({ session, annotator, personal }) {
  const grant = account.grantFor(session);
  if (!grant || !account.mayLabel(grant)) return false;
  return grant.annotator ? annotator === grant.annotator : !personal;
}

function enqueue(key, entry) {
  queued.add(key);
  show();
  queue = queue.then(async () => {
    const saved = await deliver(key, entry);
    queued.delete(key);
    trouble = null;
    show();
    return saved;
  });
  return queue;
}

async function deliver(key, entry) {
  const { session, annotator, answer } = entry;
  for (let pause = FIRST_PAUSE; isOwn(entry); pause = Math.min(2 * pause, LONGEST_PAUSE)) {
    const settings = {
      key: account.grantFor(session).key,
      headers: { "Idempotency-Key": key },
      signal: AbortSignal.timeout(TIMEOUT),
    };
    const reply = post(`sessions/${session}/labels`, { annotator, labels: [answer] }, settings);
    const error = await reply.then(
      () => null,
      (failure) => failure,
    );
    if (!error || isRefusal(error)) {
      localStorage.removeItem(key);
      if (error) reportRefusal(entry, error);
      return !error;
    }
    trouble = error.message;
    show();
    await sleep(pause);
  }
  return false;
}

function reportRefusal({ session, answer: { id, note } }, error) {
  if (note) refusedNotes.set(`${session}/${id}`, note);
  const quoted = note ? [" Its note was: ", h("bdi", note)] : [];
  notify("The answer for ", h("bdi", id), " was not saved. ", error.message, ...quoted);
}

const isRefusal = ({ status }) => status >= 400 && status < 500 && ![401, 408, 429].includes(status);

function show() {
  const place = document.querySelector("#unsent");
  const text = trouble ? `${count(queued.size, "answer")} not saved yet. ${trouble} Trying again…` : "";
  if (text !== place.textContent) fill(place, trouble && h("p.notice.warning", text));
}

addEventListener("beforeunload", (event) => {
  if (queued.size) event.preventDefault();
});
