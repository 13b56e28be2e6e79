// Choosing a file, and saying how to read it.

import { post } from "../api.js";
import { check, checkbox, field, h } from "../dom.js";

const COLUMNS = { text_column: "Text column", id_column: "Id column", label_column: "Label column" };

/** Calls `changed` with each new file, and when the way to read it changes. */
export function filePicker(changed) {
  let file = null;
  const title = h("strong", "Drop a file here, or choose one");
  const choose = ([chosen]) => {
    if (!chosen) return;
    file = chosen;
    title.textContent = file.name;
    input.value = ""; // the same file, once mended, may be chosen again
    changed();
  };
  const input = h("input.unseen", { type: "file", onchange: () => choose(input.files) });
  const zone = h(
    "label.drop",
    {
      ondragover: () => zone.classList.add("over"),
      ondragleave: () => zone.classList.remove("over"),
      ondrop: (event) => {
        zone.classList.remove("over");
        choose(event.dataTransfer.files);
      },
    },
    input,
    title,
    h("span.muted", "CSV, TSV, Excel, JSON, JSON Lines, or one text a line"),
  );

  const ignore = checkbox();
  const columns = Object.keys(COLUMNS).map((name) => h("input", { name, placeholder: "Found by its name" }));
  const settings = h(
    "details",
    h("summary", "Name the columns"),
    h(
      "div.row",
      columns.map((column) => field(COLUMNS[column.name], column)),
    ),
  );
  for (const each of [ignore, ...columns]) each.addEventListener("change", () => file && changed());

  return {
    element: h("div.stack", zone, check("Ignore any labels in the file", ignore), settings),
    name: () => file?.name,
    async sendTo(path, more) {
      if (!file) throw new Error("Choose a file first.");
      const named = Object.fromEntries(columns.map(({ name, value }) => [name, value || null]));
      const query = { filename: file.name, labels: ignore.checked ? "ignore" : null, ...named, ...more };
      return post(path, file, { query }).catch((error) => {
        settings.open ||= error.message.includes("column");
        throw error;
      });
    },
  };
}
