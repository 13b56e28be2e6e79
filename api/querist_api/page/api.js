// Calls to the service, with the key that this browser keeps.

import { plain } from "./format.js";

const KEY = "querist.key";
const PARTING_TIMEOUT = 2_000;

export const storedKey = () => localStorage.getItem(KEY);
export const storeKey = (key) => (key ? localStorage.setItem(KEY, key) : localStorage.removeItem(KEY));

// Another tab has signed in or out.
addEventListener("storage", ({ key }) => key === KEY && location.reload());

/** The service's own explanation. `status` is 0 if there was no reply. */
export class Problem extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** In `query`, a list repeats its name, and null leaves it out. */
async function request(method, path, { body, query = {}, headers, key = storedKey(), ...rest } = {}) {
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
  if (problem.status === 401 && key && key === storedKey()) dispatchEvent(new Event("keyrefused"));
  throw problem;
}

export async function call(method, path, settings) {
  const response = await request(method, path, settings);
  return response.status === 204 ? null : response.json();
}

export const get = (path, query) => call("GET", path, { query });
export const post = (path, body, settings) => call("POST", path, { body, ...settings });

let parting = null;

/** A call that outlives its view, and whose failure does not matter. */
export function postAndForget(path, body) {
  parting = post(path, body, { keepalive: true, signal: AbortSignal.timeout(PARTING_TIMEOUT) }).catch(
    () => {},
  );
}

/** Resolves once the last such call has ended. */
export const settled = () => parting;

/** Fetched rather than linked, because a link cannot carry the key. */
export async function download(path, query) {
  const response = await request("GET", path, { query });
  const link = document.createElement("a");
  link.download = response.headers.get("Content-Disposition").match(/filename="(.+)"/)[1];
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  return link.download;
}
