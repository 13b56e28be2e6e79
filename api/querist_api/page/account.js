// Who is signed in, and what they may do.

import { call, post, settled, storeKey, storedKey } from "./api.js";

const NAME = "querist.annotator";
const REVOKE_TIMEOUT = 10_000;
let permissions = null;

export const signedIn = () => permissions !== null;
export const role = () => permissions.role;
export const covers = (session) => permissions.sessions?.includes(session) ?? true;
export const mayLabel = () => role() !== "monitor";
export const mayWrite = () => ["admin", "writer"].includes(role());
export const mayCreate = () => mayWrite() && !permissions.sessions;
export const mayInvite = () => role() === "admin" && !permissions.sessions && !permissions.annotator;
export const cameByLink = () => permissions.from_link;

/** What to call the holder of a key or an invitation. */
export const holder = ({ annotator, name, role } = permissions) => annotator || name || role;
export const nameIsFixed = () => Boolean(permissions.annotator);
export const annotator = () => permissions.annotator ?? localStorage.getItem(NAME) ?? role();
export const rename = (name) => localStorage.setItem(NAME, name);

export async function signIn(key = storedKey()) {
  permissions = await call("GET", "me", { key });
  storeKey(key);
}

/** Spends a link's token. The sign-in that it replaces ends only once the new one has worked. */
export async function signInWithToken(token) {
  const earlier = storedKey();
  const { key, ...granted } = await post("sign-in", { token }, { key: null });
  permissions = granted;
  storeKey(key);
  if (earlier) await revoke(earlier);
}

export function forget() {
  permissions = null;
  storeKey(null);
}

export async function signOut() {
  const key = storedKey();
  forget();
  await revoke(key);
}

/** Ends a key that came from a link. A pasted key stays valid. */
async function revoke(key) {
  await settled();
  await post("sign-out", undefined, { key, keepalive: true, signal: AbortSignal.timeout(REVOKE_TIMEOUT) });
}
