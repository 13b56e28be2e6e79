// The results as files.

import { button, card, check, checkbox, fill, h, table } from "../dom.js";
import { outcome } from "../forms.js";
import { percent } from "../format.js";
import { modelName } from "./finish.js";
import { save } from "./saving.js";

const PLAIN = { CSV: "csv", "JSON Lines": "jsonl" };
const TABLE = { Excel: "xlsx", ...PLAIN, Parquet: "parquet", RIS: "ris" };
const FILES = [
  ["Your table", "table", TABLE],
  ["Only the finds", "table", TABLE, { finds: true }],
  ["Labels", "labels", { ...PLAIN, Parquet: "parquet", "Label Studio": "label-studio", doccano: "doccano" }],
  ["Predictions", "predictions", PLAIN],
  ["Model", "model", { "Model file": null }],
];

const style = (format, query) => (format === "xlsx" && !query ? "primary" : "plain");

const saving = (session, path, query, isFast) => (show) =>
  save(session, path, () => ({ ...query, fast: (path === "table" && isFast?.()) || null }), show);

/** The rows of the table that meet each precision, with a download of them. */
export function acceptedRows({ table: { accepted, model } }, session) {
  const { line, run } = outcome("Preparing the file…");
  const row = ({ precision, share }) => [
    `At least ${percent(precision)} right`,
    `About ${percent(share)}`,
    ["Excel", "CSV"].map((title) =>
      button(title, () => run(saving(session, "table", { format: TABLE[title], precision, accepted: true }))),
    ),
  ];
  return (
    accepted.length > 0 && [
      table(["Rows of your table", "Share", "Download"], accepted.map(row)),
      h("p.muted", `They are people's rows, and the surest of those that ${modelName(model)} labelled.`),
      line,
    ]
  );
}

export function downloadsCard(session) {
  const { line, run } = outcome("Preparing the file…");
  const fast = checkbox();
  const hurry = h("div", check("Fast table: read closely only the rows in doubt, for up to about half a point of accuracy", fast));
  session.watch(
    ({ progress, find }) => Boolean(progress && !find),
    ({ progress, find }) => (hurry.hidden = !progress || Boolean(find)),
  );
  const isFast = () => fast.checked && !hurry.hidden;
  const group = ([kind, path, formats, query]) =>
    h(
      "div.row.downloads",
      { role: "group", "aria-label": kind },
      h("span", kind),
      Object.entries(formats).map(([title, format]) =>
        button(title, () => run(saving(session, path, { format, ...query }, isFast)), style(format, query)),
      ),
    );
  const about = h("p.muted");
  session.watch(
    ({ serving, finish }) => [serving, finish],
    ({ find, finish, serving }) =>
      fill(
        about,
        find
          ? "Your table lists the finds first, and marks the rows that nobody read."
          : `Your table has a label on every row: a person's, or else the likeliest by ${modelName(finish ? "latest" : serving)} and your file.`,
        ` Predictions and the model file are those of ${modelName(serving)}.`,
      ),
  );
  const offered = FILES.filter(([, , , query]) => session.state.find || !query?.finds);
  return card("Downloads", about, offered.map(group), hurry, line);
}
