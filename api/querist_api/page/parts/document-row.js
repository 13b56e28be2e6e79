// A document in a list, with who said what, and a way to answer it in place.

import { annotator, mayWrite } from "../account.js";
import { get } from "../api.js";
import { button, check, checkbox, fill, h, option, options, passage } from "../dom.js";
import { classesOf, labelText } from "../format.js";
import * as outbox from "../outbox.js";

/** With `decides`, the answer is a final decision, not one more vote. `extras` go under the text. */
export function documentRow(session, found, { decides = false, extras } = {}) {
  const { id, text } = found;
  const picker = (session.state.multi_label ? manyClasses : oneClass)(session.classNames, found.label);
  const [votes, status] = [h("div.row.votes"), h("p.outcome", { role: "status" })];
  let latest = null;

  function showVotes({ votes: people, weak, final }) {
    const decision = final && [
      h("span.tag", "Decided by ", h("bdi", final.annotator), ": ", h("bdi", labelText(final.label))),
      button("Withdraw the decision", () => send({ retract: true, final: true }), "link"),
    ];
    const given = [people, weak].flatMap((some) => Object.entries(some ?? {}));
    const byLabel = Map.groupBy(given, ([, label]) => labelText(label));
    const vote = ([label, same]) =>
      h("span.vote", h("bdi", label), ": ", h("bdi.muted", same.map(([name]) => name).join(", ")));
    fill(votes, [...byLabel].map(vote), decision);
  }

  /** The line speaks only of the latest answer, and says "Saved" only once the service has it. */
  async function send(answer) {
    const mine = (latest = outbox.send(session.id, annotator(), { id, ...answer }));
    fill(status, "Sending…");
    const saved = await mine;
    const stored =
      saved &&
      mayWrite() &&
      (await get(`${session.path}/documents/${encodeURIComponent(id)}`).catch(() => null));
    if (stored?.id === id) showVotes(stored);
    if (mine === latest)
      fill(
        status,
        saved ? result(answer, stored?.id === id && stored) : h("span.error", "This answer was refused."),
      );
    session.refresh();
  }

  function result(answer, stored) {
    if (answer.retract) return "Withdrawn. The votes count again.";
    if (!stored || labelText(stored.label) === labelText(answer.label))
      return answer.final ? "Settled." : "Saved.";
    const decide = button("Make yours final", () => send({ ...answer, final: true }), "link");
    return [
      `Your vote is stored, but the ${stored.final ? "decision" : "majority"} still says `,
      h("bdi", labelText(stored.label)),
      ". ",
      decide,
    ];
  }

  const onsubmit = (event) => {
    event.preventDefault();
    send({ label: picker.value(), ...(decides && { final: true }) });
  };
  const onchange = () => ((latest = null), fill(status));
  showVotes(found);
  const form = h(
    "form.row",
    { onsubmit, onchange },
    picker.element,
    h("button", decides ? "Decide" : "Save"),
    status,
  );
  return h("li.entry", h("div.stack", passage(text), votes, extras), form);
}

function oneClass(names, label) {
  const element = h(
    "select",
    { required: true, "aria-label": "Class" },
    label === null && option("", "No label yet"),
    options(names),
  );
  element.value = label ?? "";
  return { element, value: () => element.value };
}

function manyClasses(names, label) {
  const boxes = names.map((name) => checkbox(classesOf(label).includes(name)));
  const checks = names.map((name, place) => check(h("bdi", name), boxes[place]));
  return {
    element: h("div.row.boxes", { role: "group", "aria-label": "Classes" }, checks),
    value: () => names.filter((_, place) => boxes[place].checked),
  };
}
