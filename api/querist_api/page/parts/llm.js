// A language model as a weak source: how it stands, and the form in which an admin sets it up.

import { role } from "../account.js";
import { call, get, post } from "../api.js";
import { button, card, field, fill, h, option, options, passage, setOptions, table } from "../dom.js";
import { count, labelText, number, percent, plain } from "../format.js";
import { outcome } from "../forms.js";

const words = (cause) => cause.replaceAll("_", " ");

export function llmCard(session) {
  const [admin, standing] = [role() === "admin", h("div.stack")];
  const element = card("Language model", standing, admin && llmForm(session));
  session.watch(
    ({ llm, llm_status }) => [llm, llm_status],
    ({ llm, llm_status }) => {
      element.hidden = !llm && !admin;
      fill(
        standing,
        llm
          ? describe(llm, llm_status)
          : h("p.muted", "None is labelling. Its answers would count as weak labels."),
      );
    },
  );
  return element;
}

function describe({ budget }, { state, message, host, spent, calls, labels, failures, ...tokens }) {
  const failed = Object.entries(failures).map(([cause, times]) => `${number(times)} ${words(cause)}`);
  return [
    h(
      "p",
      state === "running"
        ? `Sending texts to ${host}.`
        : `${state === "stopped" ? "Stopped" : "Waiting"}. ${plain(message)}`,
    ),
    h(
      "p.muted",
      `${number(spent)} of ${count(budget, "document")} sent, in ${count(calls, "call")}. `,
      `${count(labels, "label")}, for ${count(tokens.prompt_tokens + tokens.completion_tokens, "token")}.`,
      failed.length > 0 && ` Failures: ${failed.join(", ")}.`,
    ),
  ];
}

function llmForm(session) {
  const endpoint = endpointFields(session);
  const { llm, pool } = session.state;
  const budget = h("input.short", {
    type: "number",
    min: 0,
    required: true,
    value: llm?.budget ?? Math.ceil(pool / 2),
  });
  const [shown, { line, run }] = [h("div.stack"), outcome()];
  const setting = async () => ({
    ...session.state.llm,
    endpoint: await endpoint.registered(),
    budget: budget.valueAsNumber,
  });

  async function preview() {
    fill(shown);
    fill(shown, previewed(await post(`${session.path}/llm/preview`, await setting())));
  }
  function onsubmit(event) {
    event.preventDefault();
    run(async () => session.change({ llm: await setting() }));
  }
  const start = h("button");
  const stop = button("Turn off", () => run(() => session.change({ llm: null })));
  session.watch(
    ({ llm }) => !llm,
    ({ llm }) => ([start.textContent, stop.hidden] = [llm ? "Save" : "Start labelling", !llm]),
  );
  const element = h(
    "form.stack",
    { onsubmit },
    endpoint.element,
    field("Most documents to send", budget),
    h(
      "div.row",
      start,
      button("Preview ten rows", () => element.reportValidity() && run(preview)),
      stop,
    ),
    line,
    shown,
  );
  return element;
}

/** Chooses a registered endpoint, changes it, or describes a new one. */
function endpointFields(session) {
  const choice = h("select", { onchange: show }, option("", "A new one"));
  const name = h("input", {
    required: true,
    pattern: "[\\w\\-][\\w.\\-]{0,63}",
    title: "Letters, digits and ._-",
  });
  const url = h("input", {
    type: "url",
    required: true,
    placeholder: "http://localhost:8080/v1",
    oninput: warn,
  });
  const model = h("input", { required: true });
  const key = h("input", { type: "password", autocomplete: "new-password" });
  const [naming, warning] = [field("Endpoint name", name), h("p.notice")];
  let known = [];
  const chosen = () => known.find((each) => each.name === choice.value);

  function warn() {
    const host = URL.canParse(url.value) && new URL(url.value).host;
    warning.hidden = !host;
    fill(warning, h("span", "Documents, instructions and examples will be sent to ", h("strong", host), "."));
  }
  function show() {
    const each = chosen();
    [name.value, url.value, model.value, key.value] = [
      each?.name ?? "",
      each?.url ?? "",
      each?.model ?? "",
      "",
    ];
    [naming.hidden, key.placeholder] = [Boolean(each), each?.has_key ? "Stored" : ""];
    warn();
  }
  function list({ endpoints }, wanted) {
    known = endpoints;
    setOptions(choice, option("", "A new one"), options(known.map((each) => each.name)));
    if (!known.some((each) => each.name === wanted)) return;
    choice.value = wanted;
    show();
  }
  async function registered() {
    const old = chosen();
    if (old && old.url === url.value && old.model === model.value && !key.value) return old.name;
    if (old?.has_key && !key.value) throw new Error("Enter the key again to change this endpoint.");
    if (!old && known.some((each) => each.name === name.value))
      throw new Error("An endpoint has that name. Choose it from the list, or use another name.");
    const body = { url: url.value, model: model.value.trim(), api_key: key.value || null };
    const saved = await call("PUT", `endpoints/${name.value}`, { body });
    list(await get("endpoints"), saved.name);
    return saved.name;
  }

  warn();
  session.follow(
    () => get("endpoints"),
    (reply) => list(reply, !name.value && !url.value && session.state.llm?.endpoint),
  );
  const fields = [field("Address", url), field("Model", model), field("API key (optional)", key)];
  return { element: [field("Endpoint", choice), naming, fields, warning], registered };
}

function previewed({ prompt, answers, documents, tokens }) {
  const row = ({ text, label, confidence, failure }) => [
    text.length > 100 ? `${text.slice(0, 100)}…` : text,
    failure ? h("span.error", words(failure)) : h("bdi", labelText(label)),
    confidence === null ? "" : percent(confidence),
  ];
  const cost = tokens && `about ${number(tokens.prompt)} tokens in and ${number(tokens.completion)} out`;
  return [
    h("p", tokens ? `${count(documents, "document")} would take ${cost}.` : "This server counts no tokens."),
    table(["Document", "Answer", "Confidence"], answers.map(row)),
    h(
      "details",
      h("summary", "The prompt"),
      prompt.map(({ role, content }) => [h("h3", role), passage(content)]),
    ),
  ];
}
