// Who is signed in, and what they may do. A person who was invited to several sessions has a key from each link.

import { call, post, settled, storeKeys, storedKeys, useKey } from "./api.js";

const NAME = "querist.annotator";
const REVOKE_TIMEOUT = 10_000;
let grants = []; // each key with its permissions, the newest first
let permissions = null; // the grant for the view on screen

export const signedIn = () => permissions !== null;
export const role = () => permissions.role;
export const mayLabel = (grant = permissions) => ["admin", "writer", "annotator"].includes(grant.role);
export const mayObserve = () => role() !== "predictor";
export const mayWrite = () => ["admin", "writer"].includes(role());
export const mayCreate = () => mayWrite() && !permissions.sessions;
export const mayInvite = () => role() === "admin" && !permissions.sessions && !permissions.annotator;
export const cameByLink = () => permissions.from_link;

/** What to call the holder of a key or an invitation. */
export const holder = ({ annotator, name, role } = permissions) => annotator || name || role;
export const nameIsFixed = () => Boolean(permissions.annotator);
export const annotator = () => permissions.annotator ?? localStorage.getItem(NAME) ?? role();
export const rename = (name) => localStorage.setItem(NAME, name);

export const keys = () => grants.map(({ key }) => key);

/** The newest key that reaches a session, with its permissions. */
export const grantFor = (session) =>
  grants.find(({ sessions, excluded }) => sessions?.includes(session) ?? !excluded.includes(session));

/** Takes on the role and the key that the person has in a session, or else those for all sessions, or the newest. */
export function enter(session) {
  permissions = grantFor(session) ?? grants[0] ?? null;
  useKey(permissions?.key);
}

function keep(newer) {
  grants = newer;
  storeKeys(keys());
  enter();
}

const lookUp = async (key) => ({ ...(await call("GET", "me", { key })), key });
export const signIn = async (key) => keep([await lookUp(key)]);

/** Signs in with those of the browser's keys that still work. */
export async function restore() {
  const unlessRevoked = (error) => (error.status === 401 ? null : Promise.reject(error));
  keep((await Promise.all(storedKeys().map((key) => lookUp(key).catch(unlessRevoked)))).filter(Boolean));
}

/** Adds a link's access if the link is for the person who is signed in. Returns whether it was. */
export async function addOwnLink(token) {
  if (!nameIsFixed()) return false;
  try {
    keep([await post("sign-in", { token, annotator: annotator() }, { key: null }), ...grants]);
    return true;
  } catch (error) {
    if (error.status === 409) return false;
    throw error;
  }
}

/** Signs in with a link's token. The sign-in that it replaces ends only once the new one has worked. */
export async function signInWithToken(token) {
  const earlier = keys();
  keep([await post("sign-in", { token }, { key: null })]);
  await Promise.all(earlier.map(revoke));
}

export const forget = (refused) => keep(grants.filter(({ key }) => key !== refused));

export async function signOut() {
  const earlier = keys();
  keep([]);
  await Promise.all(earlier.map(revoke));
}

/** Ends a key that came from a link. A pasted key stays valid. */
async function revoke(key) {
  await settled();
  await post("sign-out", undefined, { key, keepalive: true, signal: AbortSignal.timeout(REVOKE_TIMEOUT) });
}
