// The quality report and the team's counts, as tiles and tables.

import { h, table } from "../dom.js";
import { count, interval, number, percent } from "../format.js";

const tile = (title, value, note, kind = "plain") =>
  h(`section.card.figure.${kind}`, h("h2", title), h("p.value", value), h("p.muted", note));

export function headlines({ labels, audits, accuracy, test, stop }, { pool }) {
  return [
    accuracy
      ? tile("Estimated accuracy", percent(accuracy.estimate), `95% interval: ${interval(accuracy)}`)
      : tile("Estimated accuracy", "–", "It needs a few labelled audits."),
    test &&
      tile(
        "Test accuracy",
        percent(test.accuracy),
        `On ${count(test.documents, "document")}; macro-F1 ${percent(test.macro_f1)}`,
      ),
    tile("Labelled", number(labels), `Of ${count(pool, "document")}, with ${count(audits, "audit")}`),
    stop.advised
      ? tile("Advice", "You can stop", stop.reason, "good")
      : tile("Advice", "Keep labelling", stop.reason),
  ];
}

export function classTable({ classes }) {
  if (!classes.length) return h("p.empty", "No labels yet.");
  const max = Math.max(1, ...classes.map(({ labels }) => labels));
  const row = ({ name, labels, prevalence, precision, recall }) => [
    name,
    h("span.bar", h("progress", { value: labels, max, "aria-hidden": "true" }), h("span", number(labels))),
    ...[prevalence, precision, recall].map(percent),
  ];
  return [
    table(["Class", "Labels", "Share", "Precision", "Recall"], classes.map(row)),
    h("p.muted", "Share of the pool, precision and recall are estimates."),
  ];
}

export function teamTable({ annotators, agreement: { documents, observed, alpha } }) {
  if (!annotators.length) return h("p.muted", "Nobody has labelled yet.");
  const row = ({ name, labels, skips, agreement }) => [
    name,
    number(labels),
    number(skips),
    percent(agreement),
  ];
  const summary = documents
    ? `${percent(observed)} agreement on ${count(documents, "shared document")}; ` +
      `Krippendorff's alpha ${alpha?.toFixed(2) ?? "is undefined"}.`
    : "Agreement appears once two people have labelled the same document.";
  return [table(["Name", "Labels", "Skips", "Agreement"], annotators.map(row)), h("p.muted", summary)];
}
