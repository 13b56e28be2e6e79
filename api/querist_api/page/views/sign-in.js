import { signIn } from "../account.js";
import { field, h } from "../dom.js";
import { form } from "../forms.js";

export function signInView(done) {
  const key = h("input", { type: "password", required: true, autofocus: true, autocomplete: "off" });
  return form(
    "form.card.narrow",
    () => signIn(key.value.trim()).then(done),
    h("h1", "Sign in"),
    h("p.muted", "Open a sign-in link, or paste a key. ", h("code", "querist link"), " makes a link."),
    field("API key", key),
    h("button.primary", "Sign in"),
  );
}
