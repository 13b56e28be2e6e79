// The results as files.

import { download } from "../api.js";
import { button, card, h } from "../dom.js";
import { outcome } from "../forms.js";
import * as outbox from "../outbox.js";

const PLAIN = { CSV: "csv", "JSON Lines": "jsonl" };
const FILES = [
  ["Your table", "table", { Excel: "xlsx", ...PLAIN, Parquet: "parquet" }],
  ["Labels", "labels", { ...PLAIN, Parquet: "parquet", "Label Studio": "label-studio", doccano: "doccano" }],
  ["Predictions", "predictions", PLAIN],
  ["Model", "model", { "Model file": null }],
];

export function downloadsCard(session) {
  const { line, run } = outcome("Preparing the file…");
  const save = (path, format) => async () => {
    await outbox.drained();
    return `Downloaded ${await download(`${session.path}/${path}`, { format })}.`;
  };
  const group = ([kind, path, formats]) =>
    h(
      "div.row.downloads",
      { role: "group", "aria-label": kind },
      h("span", kind),
      Object.entries(formats).map(([title, format]) =>
        button(title, () => run(save(path, format)), format === "xlsx" ? "primary" : "plain"),
      ),
    );
  const about = session.state.find
    ? "Your table lists the finds first, and marks the rows that nobody read."
    : "Your table comes back with a label on every row: a person's where there is one, or else the model's.";
  return card("Downloads", h("p.muted", about), FILES.map(group), line);
}
