// Signing in with a link, and signing out. Each asks before it ends a sign-in that cannot be had back.

import * as account from "./account.js";
import { storedKey } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { count } from "./format.js";
import { notify } from "./notices.js";
import * as outbox from "./outbox.js";

/** Signs in with the key that the browser keeps, and then with the link in the address, if there is one. */
export async function restoreSignIn() {
  const token = location.hash.match(/^#token=(.*)/)?.[1];
  if (token !== undefined) history.replaceState(null, "", location.pathname);
  if (!account.signedIn() && storedKey()) {
    await account.signIn().catch((error) => {
      if (error.status !== 401) throw error;
      if (token === undefined) notify(ENDED);
    });
  }
  if (token !== undefined) await useLink(token).catch((error) => notify(error.message));
  outbox.resume();
}

export const ENDED = "Your sign-in has ended. Ask for a new link to go on.";

async function useLink(token) {
  if (account.signedIn()) {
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
  await account.signOut().catch(() => notify("This browser is signed out, but Querist could not be told."));
  return true;
}

function losses() {
  const unsent = outbox.unsent();
  return [
    account.cameByLink() && "To come back, you will need a new link. ",
    unsent && `This browser keeps your ${count(unsent, "unsaved answer")} until you sign in here again.`,
  ].filter(Boolean);
}
