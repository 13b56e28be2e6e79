// Signing in with a link, and signing out. Both ask first if the person would need a new link to come back.

import * as account from "./account.js";
import { storedKeys } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { count } from "./format.js";
import { notify } from "./notices.js";
import * as outbox from "./outbox.js";

let lastChange = Promise.resolve();

/** Changes to the sign-in run one at a time, so no view is chosen while one is on its way. */
const inOrder = (change) => (lastChange = lastChange.then(change, change));

/** Signs in with the keys that the browser keeps, and then with the link in the address, if there is one. */
export function restoreSignIn() {
  const token = location.hash.match(/^#token=(.*)/)?.[1];
  if (token !== undefined) history.replaceState(null, "", location.pathname);
  return inOrder(() => restore(token));
}

async function restore(token) {
  if (!account.signedIn() && storedKeys().length) {
    await account.restore();
    if (!account.signedIn() && token === undefined) notify(ENDED);
  }
  if (token !== undefined) await useLink(token).catch((error) => notify(error.message));
  outbox.resume();
}

export const ENDED = "Your sign-in has ended. Ask for a new link to go on.";

async function useLink(token) {
  if (account.signedIn()) {
    if (await account.addOwnLink(token)) return;
    const question = "Sign in with this link instead?";
    const explanation = [
      "You are signed in as ",
      h("bdi", account.holder()),
      ". The link works only once. ",
      losses(),
    ];
    if (!(await ask(question, explanation, { replace: "Use the link" }, "Stay signed in"))) return;
  }
  await account.signInWithToken(token);
}

/** Calls `leave` while the key still works. Resolves to whether the person signed out. */
export async function signOut(leave) {
  if (losses().length && !(await ask("Sign out?", losses(), { out: "Sign out" }))) return false;
  leave();
  await inOrder(account.signOut).catch(() =>
    notify("This browser is signed out, but Querist could not be told."),
  );
  return true;
}

function losses() {
  const unsent = outbox.unsent();
  return [
    account.cameByLink() && "To come back, you will need a new link. ",
    unsent && `This browser keeps your ${count(unsent, "unsaved answer")} until you sign in here again.`,
  ].filter(Boolean);
}
