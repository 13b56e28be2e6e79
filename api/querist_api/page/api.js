// Calls to the service, with the key that this browser keeps.

const KEY = "querist.key";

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

async function request(method, path, { body, query = {}, headers, key = storedKey(), ...rest } = {}) {
  const file = body instanceof Blob;
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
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
  const problem = new Problem(response.status, detail ?? `The server answered ${response.status}.`);
  if (problem.status === 401 && key && key === storedKey()) {
    dispatchEvent(new CustomEvent("keyrefused", { detail: problem }));
  }
  throw problem;
}

export async function call(method, path, settings) {
  const response = await request(method, path, settings);
  return response.status === 204 ? null : response.json();
}

export const get = (path, query) => call("GET", path, { query });
export const post = (path, body, settings) => call("POST", path, { body, ...settings });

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
