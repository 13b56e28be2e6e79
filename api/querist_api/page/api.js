// Calls to the service, with the keys that this browser keeps.

import { plain } from "./format.js";

const KEYS = "querist.key"; // in the browser's storage: one a line, the newest first
const PARTING_TIMEOUT = 2_000;
let currentKey = null;

export const storedKeys = () => localStorage.getItem(KEYS)?.split("\n") ?? [];
export const storeKeys = (keys) =>
  keys.length ? localStorage.setItem(KEYS, keys.join("\n")) : localStorage.removeItem(KEYS);

/** Sets the key for calls that name none. */
export const useKey = (key) => (currentKey = key);

// Another tab has signed in or out.
addEventListener("storage", ({ key }) => key === KEYS && location.reload());

/** A failed call, with the service's explanation. `status` is 0 if there was no reply. */
export class Problem extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** `query` holds the URL's parameters: a list gives one for each item, and null gives none. */
async function request(method, path, { body, query = {}, headers, key = currentKey, ...rest } = {}) {
  // The browser would resolve such a name, however it is encoded, and so call another path.
  if (/(^|\/)\.\.?(\/|$)/.test(path)) throw new Problem(400, "A name of only dots cannot be part of an address.");
  const file = body instanceof Blob;
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    [value ?? []].flat().map((each) => [name, each]),
  );
  const search = new URLSearchParams(pairs);
  const response = await fetch(`v1/${path}?${search}`, {
    method,
    body: file ? body : JSON.stringify(body),
    headers: {
      ...(key && { Authorization: `Bearer ${key}` }),
      ...(body && !file && { "Content-Type": "application/json" }),
      ...headers,
    },
    cache: "no-store",
    ...rest,
  }).catch(() => {
    throw new Problem(0, "Querist cannot be reached.");
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  const problem = new Problem(response.status, plain(detail ?? "Querist is not answering."));
  if (problem.status === 401 && storedKeys().includes(key))
    dispatchEvent(new CustomEvent("keyrefused", { detail: key }));
  throw problem;
}

export async function call(method, path, settings) {
  const response = await request(method, path, settings);
  return response.status === 204 ? null : response.json();
}

export const get = (path, query) => call("GET", path, { query });
export const post = (path, body, settings) => call("POST", path, { body, ...settings });

let parting = null;

/** Makes a call that goes on after the page is closed, and ignores its failure. */
export function postAndForget(path, body) {
  parting = post(path, body, { keepalive: true, signal: AbortSignal.timeout(PARTING_TIMEOUT) }).catch(
    () => {},
  );
}

/** Resolves once the last `postAndForget` has ended. */
export const settled = () => parting;

/** Saves a file from the service, and returns its name. A plain link could not send the key. */
export async function download(path, query) {
  const response = await request("GET", path, { query });
  const link = document.createElement("a");
  link.download = response.headers.get("Content-Disposition").match(/filename="(.+)"/)[1];
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  return link.download;
}
