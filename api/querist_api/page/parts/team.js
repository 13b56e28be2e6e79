// The annotators on Progress: how often each is right, and what to do about one who is far worse than the rest.

import { role } from "../account.js";
import { call } from "../api.js";
import { ask } from "../dialog.js";
import { button, field, fill, h, optionsOf, panel, table } from "../dom.js";
import { count, interval, number, percent } from "../format.js";
import { outcome } from "../forms.js";
import { estimate } from "./figures.js";

const SHARES = [0, 0.1, 0.2, 0.35, 0.5];

/** `warnings` belong at the top of Progress, and `element` among its cards. */
export function teamPanel(session) {
  const { line, run } = outcome();
  const notices = h("div.stack", { hidden: true });
  const card = panel("Annotators", shareField(session));

  const setChecked = (name, checked) =>
    run(async () => {
      await session.refresh();
      const others = session.state.check_annotators.filter((each) => each !== name);
      await session.change({ check_annotators: checked ? [...others, name] : others });
    });

  async function discard({ name, labels }) {
    const explanation = `Their ${count(labels, "label")} are withdrawn, and their access to this session ends.`;
    if (!(await ask(["Discard the labels of ", h("bdi", name), "?"], explanation, { discard: "Discard" })))
      return null;
    await call("DELETE", `${session.path}/annotators`, { query: { name, labels: "discard" } });
    return "Discarded. Those documents will be asked again where needed.";
  }

  function warning(person) {
    const { name, accuracy, far_worse, unchecked } = person;
    const checked = session.state.check_annotators.includes(name);
    if (!far_worse && !checked) return null;
    const finding = far_worse
      ? ` is right about ${percent(accuracy.estimate)} of the time (${interval(accuracy)}), far less than the others. `
      : "'s labels are being checked. ";
    const left = count(unchecked, "label");
    const state = checked ? `The others are asked first: ${left} to go.` : `Nobody else has seen ${left}.`;
    return h(
      "div.notice.warning.row",
      h("p", h("strong", h("bdi", name)), finding, state),
      h(
        "div.row",
        button(checked ? "Stop checking" : "Have their labels checked", () => setChecked(name, !checked)),
        far_worse && role() === "admin" && button("Discard them", () => run(() => discard(person))),
      ),
    );
  }

  function show(team) {
    const people = team.annotators.filter(({ origin }) => origin === "person");
    notices.hidden = !fill(notices, people.map(warning)).hasChildNodes();
    card.show(teamTable(team));
  }
  return { warnings: [notices, line], element: card.element, show };
}

function shareField(session) {
  const { line, run } = outcome();
  const save = () => session.change({ check_share: select.value ? Number(select.value) : null });
  const select = h("select", { onchange: () => run(save) });
  session.watch(
    ({ check_share }) => check_share,
    ({ check_share }) => {
      const shares = [...new Set([...SHARES, check_share ?? 0])].sort();
      const words = (share) => (share ? `${percent(share)} of the queries` : "None");
      fill(select, optionsOf([["", "As many as needed"], ...shares.map((share) => [share, words(share)])]));
      select.value = check_share ?? "";
    },
  );
  return [field("Second opinions", select), line];
}

function teamTable({ annotators, agreement: { documents, observed, alpha } }) {
  if (!annotators.length) return h("p.muted", "Nobody has labelled yet.");
  const row = ({ name, labels, skips, agreement, accuracy }) => [
    name,
    number(labels),
    number(skips),
    percent(agreement),
    estimate(accuracy?.estimate, accuracy),
  ];
  const summary = documents
    ? `${percent(observed)} agreement on ${count(documents, "shared document")}; ` +
      `Krippendorff's alpha ${alpha?.toFixed(2) ?? "is undefined"}. ` +
      "Second opinions go to doubtful labels first, which lowers agreement but not the share that is right."
    : "Agreement appears once two people have labelled the same document.";
  return [
    table(["Name", "Labels", "Skips", "Agreement", "Right"], annotators.map(row)),
    h("p.muted", summary),
  ];
}
