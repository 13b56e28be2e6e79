// Who is signed in, and what they may do.

import { call, post, storeKey, storedKey } from "./api.js";

const NAME = "querist.annotator";
let grant = null;

export const signedIn = () => grant !== null;
export const role = () => grant.role;
export const mayLabel = () => grant.role !== "monitor";
export const mayWrite = () => ["admin", "writer"].includes(grant.role);
export const mayInvite = () => grant.role === "admin" && !grant.sessions && !grant.annotator;

export const nameIsFixed = () => Boolean(grant.annotator);
export const annotator = () => grant.annotator ?? localStorage.getItem(NAME) ?? grant.role;
export const rename = (name) => localStorage.setItem(NAME, name);

export async function signIn(key = storedKey()) {
  grant = await call("GET", "me", { key });
  storeKey(key);
}

export async function signInWithToken(token) {
  const { key, ...granted } = await post("sign-in", { token }, { key: null });
  grant = granted;
  storeKey(key);
}

export function signOut() {
  grant = null;
  storeKey(null);
}
