// The model at work: its saved versions, how much it can label by itself, and what it is asked about.

import { get, post } from "../api.js";
import { card, field, h, panel, table } from "../dom.js";
import { day, labelText, number, percent } from "../format.js";
import { form } from "../forms.js";
import { acceptedRows } from "../parts/downloads.js";
import { versionsCard } from "../parts/versions.js";

export function modelView(session) {
  const [trade, drift] = [panel("Labelling by itself"), panel("Recent use")];
  session.follow(
    () => Promise.all([get(`${session.path}/quality`), get(`${session.path}/drift`)]),
    ([quality, usage]) => {
      trade.show([tradeTable(quality), acceptedRows(quality, session)]);
      drift.show(driftTable(usage));
    },
  );
  return [versionsCard(session), h("div.pair", trade.element, trialCard(session), drift.element)];
}

function tradeTable({ automation, table: { model } }) {
  if (!model) return h("p.muted", "There is no model yet.");
  if (!automation.length) return h("p.muted", "People's answers will show how far the model can be trusted.");
  const row = ({ precision, share }) => [
    `${percent(precision)} of the time`,
    h("span.bar", h("progress", { value: share, "aria-hidden": "true" }), h("span", percent(share))),
  ];
  return [
    table(["To be right", "It can take"], automation.map(row)),
    h(
      "p.muted",
      "The newest model takes the new texts that it is surest of, and leaves the rest to people. More labels raise these shares.",
    ),
  ];
}

function driftTable({ hours, usual_novel, drifting }) {
  if (!hours.length) return h("p.muted", "Nothing has asked the model for a label in the last week.");
  const row = ([date, some]) => {
    const sum = (name) => some.reduce((total, hour) => total + hour[name], 0);
    return [
      date,
      number(sum("predictions")),
      percent(sum("novel") / sum("predictions")),
      percent(sum("targeted") ? sum("accepted") / sum("targeted") : null),
    ];
  };
  const days = [...Map.groupBy(hours, ({ start }) => day(start))].reverse();
  return [
    drifting &&
      h(
        "p.notice.warning",
        "Many recent texts are unlike the documents that the model has learnt from. Add some of them, and label those.",
      ),
    table(["Day", "Texts", "Unfamiliar", "Sure enough"], days.map(row)),
    h("p.muted", `Of texts like this session's, about ${percent(usual_novel)} seem unfamiliar.`),
  ];
}

export function trialCard(session) {
  const text = h("textarea", { rows: 3, required: true, dir: "auto" });
  async function predict() {
    const {
      model,
      predictions: [{ label, probabilities, novel }],
    } = await post(`${session.path}/predict`, { texts: [text.value] });
    const share = typeof label === "string" && ` (${percent(probabilities[label])})`;
    return [
      model === "latest" ? "The newest model says " : `Version ${model} says `,
      h("strong", h("bdi", labelText(label))),
      share,
      ".",
      novel && " The text is unlike those that it has learnt from.",
    ];
  }
  return card("Try a text", form("form.stack", predict, field("Text", text), h("button", "Predict")));
}
