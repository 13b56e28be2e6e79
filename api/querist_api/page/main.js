// Signs in, and shows the view that the address names.

import * as account from "./account.js";
import { button, fill, h } from "./dom.js";
import { notify } from "./notices.js";
import { ENDED, restoreSignIn, signOut } from "./sign-in.js";
import { createView } from "./views/create.js";
import { sessionView } from "./views/session.js";
import { sessionsView } from "./views/sessions.js";
import { signInView } from "./views/sign-in.js";

const main = document.querySelector("main");
let visit = new AbortController(); // aborts when the view is left

async function chooseView(signal) {
  await restoreSignIn();
  fill(
    document.querySelector("#account"),
    account.signedIn() && [h("bdi.muted.one-line", account.holder()), button("Sign out", leave, "quiet")],
  );
  if (!account.signedIn()) return signInView(route);
  const [, id, tab] = location.hash.match(/^#\/sessions\/([\w-]+)(?:\/(\w+)(?:\/\w+)?)?$/) ?? [];
  account.enter(id);
  if (id) return sessionView(id, tab, signal);
  return location.hash === "#/new" && account.mayCreate() ? createView() : sessionsView(signal);
}

async function route() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const view = await chooseView(signal).catch((error) =>
    h("section.card.empty", h("h1", "That did not work"), h("p", error.message), button("Try again", route)),
  );
  if (signal.aborted) return;
  fill(main, view);
  document.title = `${main.querySelector("h1").textContent} · Querist`;
  (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
}

async function leave() {
  if (await signOut(() => visit.abort())) route();
}

addEventListener("keyrefused", ({ detail: key }) => {
  if (!account.signedIn()) return;
  account.forget(key);
  notify(account.signedIn() ? "Your access to one of your sessions has ended." : ENDED);
  route();
});
addEventListener("hashchange", route);
addEventListener("pagehide", () => visit.abort());
addEventListener("pageshow", ({ persisted }) => persisted && route());
for (const type of ["dragover", "drop"]) {
  // A file that misses the drop zone must not replace the page.
  addEventListener(type, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}
route();
