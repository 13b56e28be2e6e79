// A document in a list, with who said what, and a way to answer it in place.

import { annotator, mayWrite } from "../account.js";
import { get } from "../api.js";
import { button, check, checkbox, fill, h, option, options, passage } from "../dom.js";
import { classesOf, labelText } from "../format.js";
import { refreshFeeds } from "../live.js";
import * as outbox from "../outbox.js";

/** With `decides`, the answer is a final decision, not one more vote. `extras` go under the text. */
export function documentRow(session, found, { decides = false, extras } = {}) {
  const { id, text } = found;
  const picker = (session.state.multi_label ? manyClasses : oneClass)(session.classNames);
  picker.set(found.label);
  const [votes, status] = [h("div.row.votes"), h("p.outcome", { role: "status" })];
  const remarks = h("div");
  let latest = null;

  function showVotes({ votes: people, weak, final, notes, none_of_these: unplaced = [] }) {
    const decision = final && [
      h("span.tag", "Decided by ", h("bdi", final.annotator), ": ", h("bdi", labelText(final.label))),
      button("Withdraw the decision", () => send({ retract: true, final: true }), "link"),
    ];
    const given = [people, weak].flatMap((some) => Object.entries(some ?? {}));
    given.push(...unplaced.map((name) => [name, "None of these"]));
    const byLabel = Map.groupBy(given, ([, label]) => labelText(label));
    const vote = ([label, same]) =>
      h("span.vote", h("bdi", label), ": ", h("bdi.muted", same.map(([name]) => name).join(", ")));
    fill(votes, [...byLabel].map(vote), decision);
    const remark = ([name, note]) => h("p.remark", h("bdi.muted", name), ": ", h("bdi", note));
    fill(remarks, Object.entries(notes ?? {}).map(remark));
  }

  /** The document after an answer. An annotator sees only their own vote, so that is all there is to show. */
  async function reload({ label }) {
    if (!mayWrite()) return { label, votes: { [annotator()]: label } };
    const stored = await get(`${session.path}/documents/${encodeURIComponent(id)}`).catch(() => null);
    return stored?.id === id ? stored : null;
  }

  /** Sends an answer. The status line is about the latest one, and says "Saved" once the service has it. */
  async function send(answer) {
    const mine = (latest = outbox.send(session.id, annotator(), { id, ...answer }));
    fill(status, "Sending…");
    const saved = await mine;
    const stored = saved && (await reload(answer));
    refreshFeeds();
    if (stored) showVotes(stored);
    if (mine !== latest) return;
    if (stored && answer.retract) picker.set(stored.label);
    fill(status, saved ? result(answer, stored) : h("span.error", "This answer was refused."));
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
  return h("li.entry", h("div.stack", passage(text), votes, remarks, extras), form);
}

function oneClass(names) {
  const element = h("select", { required: true, "aria-label": "Class" });
  function set(label) {
    fill(element, label === null && option("", "No label yet"), options(names)).value = label ?? "";
  }
  return { element, set, value: () => element.value };
}

/** A checkbox for each class. Those of the label come first, so that they are in view. */
function manyClasses(names) {
  const element = h("div.row.boxes", { role: "group", "aria-label": "Classes" });
  const boxes = new Map(names.map((name) => [name, checkbox()]));
  function set(label) {
    const ticked = classesOf(label).filter((name) => boxes.has(name));
    for (const [name, box] of boxes) box.checked = ticked.includes(name);
    const ordered = [...new Set([...ticked, ...names])];
    fill(
      element,
      ordered.map((name) => check(h("bdi", name), boxes.get(name))),
    ).scrollTop = 0;
  }
  return { element, set, value: () => names.filter((name) => boxes.get(name).checked) };
}
