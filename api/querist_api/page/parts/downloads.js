// The results as files.

import { download } from "../api.js";
import { button, card, h } from "../dom.js";
import { outcome } from "../forms.js";
import * as outbox from "../outbox.js";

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

export function downloadsCard(session) {
  const { line, run } = outcome("Preparing the file…");
  const save = (path, query) => async () => {
    await outbox.drained();
    return `Downloaded ${await download(`${session.path}/${path}`, query)}.`;
  };
  const group = ([kind, path, formats, query]) =>
    h(
      "div.row.downloads",
      { role: "group", "aria-label": kind },
      h("span", kind),
      Object.entries(formats).map(([title, format]) =>
        button(title, () => run(save(path, { format, ...query })), style(format, query)),
      ),
    );
  const about = session.state.find
    ? "Your table lists the finds first, and marks the rows that nobody read."
    : "Your table comes back with a label on every row: a person's where there is one, or else the model's.";
  const offered = FILES.filter(([, , , query]) => session.state.find || !query?.finds);
  return card("Downloads", h("p.muted", about), offered.map(group), line);
}
