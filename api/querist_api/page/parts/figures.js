// The quality report, as tiles and tables.

import { h, table } from "../dom.js";
import { count, interval, number, percent, plain } from "../format.js";

export const tile = (title, value, note, kind = "plain") =>
  h(`section.card.figure.${kind}`, h("h2", title), h("p.value", value), h("p.muted", note));

/** A share, with its interval under it. */
export const estimate = (share, bounds) => [
  percent(share),
  bounds && h("small.line", `${Math.round(100 * bounds.low)}–${percent(bounds.high)}`),
];

export function accuracyTiles({ labels, audits, accuracy, test }, { pool }) {
  return [
    tile(
      "The newest model on new texts",
      percent(accuracy?.estimate),
      accuracy ? `95% interval: ${interval(accuracy)}` : "It needs a few labelled audits.",
    ),
    test &&
      tile(
        "Test accuracy",
        percent(test.accuracy),
        `On ${count(test.documents, "document")}; macro-F1 ${percent(test.macro_f1)}`,
      ),
    tile("Labelled", number(labels), `Of ${count(pool, "document")}, with ${count(audits, "audit")}`),
  ];
}

export function adviceTile({ advised, reason, missing, gain }, otherwise, note) {
  if (advised) return tile("Advice", "You can stop", plain(reason), "good");
  const points = (share) => (100 * share).toFixed(1);
  const outlook =
    gain &&
    `Twice the labels are likely to add ${points(gain.estimate)} points of accuracy, and hardly more than ${points(gain.high)}.`;
  return tile("Advice", otherwise, note || (missing.length ? outlook : plain(reason)));
}

export function classTable({ classes }) {
  if (!classes.length) return h("p.empty", "No labels yet.");
  const max = Math.max(1, ...classes.map(({ labels }) => labels));
  const row = (scores) => [
    scores.name,
    h(
      "span.bar",
      h("progress", { value: scores.labels, max, "aria-hidden": "true" }),
      h("span", number(scores.labels)),
    ),
    ...["prevalence", "precision", "recall"].map((name) => estimate(scores[name], scores.intervals?.[name])),
  ];
  return [
    table(["Class", "Labels", "Share", "Precision", "Recall"], classes.map(row)),
    h("p.muted", "Share of all documents, precision and recall are estimates, with their 95% intervals."),
  ];
}

export function confusionTable({ confusions }) {
  const row = ({ classes: [one, other], people, model }) => [
    [h("bdi", one), h("span.muted", " and "), h("bdi", other)],
    number(people),
    number(model),
  ];
  return (
    confusions.length > 0 && [
      table(["Classes", "By people", "By the model"], confusions.map(row)),
      h(
        "p.muted",
        "Documents on which people split between the two, and those that the model got wrong. Clearer descriptions help, or a merge.",
      ),
    ]
  );
}

export function sourceTable({ sources }) {
  const row = ({ name, weak, labels, checked, accuracy }) => [
    [h("bdi", name), weak && h("small.line", "A rule or a model")],
    number(labels),
    number(checked),
    accuracy ? estimate(accuracy.estimate, accuracy) : "Not known yet",
  ];
  return sources.length > 0 && table(["Source", "Labels", "Checked", "Right"], sources.map(row));
}
