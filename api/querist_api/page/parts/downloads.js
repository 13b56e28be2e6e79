import { download } from "../api.js";
import { button, card, h } from "../dom.js";
import { outcome } from "../forms.js";
import * as outbox from "../outbox.js";

const PLAIN = { CSV: "csv", "JSON Lines": "jsonl" };
const FILES = {
  Labels: { ...PLAIN, "Label Studio": "label-studio", doccano: "doccano" },
  Predictions: PLAIN,
  Model: { "Model file": null },
};

export function downloadsCard(session) {
  const { line, run } = outcome("Preparing the file…");
  const save = (kind, format) => async () => {
    await outbox.drained();
    return `Downloaded ${await download(`${session.path}/${kind.toLowerCase()}`, { format })}.`;
  };
  const groups = Object.entries(FILES).map(([kind, formats]) =>
    h(
      "div.row.downloads",
      { role: "group", "aria-label": kind },
      h("span", kind),
      Object.entries(formats).map(([title, format]) => button(title, () => run(save(kind, format)))),
    ),
  );
  return card("Downloads", groups, line);
}
