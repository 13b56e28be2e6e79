// What a visitor sees who is not signed in.

import { signIn } from "../account.js";
import { get } from "../api.js";
import { field, h } from "../dom.js";
import { count } from "../format.js";
import { form } from "../forms.js";
import * as outbox from "../outbox.js";

export async function signInView(done) {
  const { command } = await get("sign-in").catch(() => ({}));
  const key = h("input", { type: "password", required: true, autofocus: true, autocomplete: "off" });
  const kept = ([name, answers]) =>
    h(
      "p.notice.warning",
      h(
        "span",
        `This browser keeps ${count(answers, "unsaved answer")} until `,
        h("bdi", name),
        " signs in here again.",
      ),
    );
  return form(
    "form.card.narrow",
    () => signIn(key.value.trim()).then(done),
    h("h1", "Sign in"),
    command
      ? [h("p.muted", "Paste a key, or open the link that this command prints:"), h("code.command", command)]
      : h("p.muted", "Paste a key, or ask whoever runs Querist for a sign-in link."),
    field("API key", key),
    h("button.primary", "Sign in"),
    outbox.owners().map(kept),
  );
}
