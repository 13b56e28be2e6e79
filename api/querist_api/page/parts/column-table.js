// The first rows of a file, with a choice above each column of what it holds.

import { fill, h, optionsOf } from "../dom.js";

const USES = { "": "Keep alongside", text: "Text", id: "Id", label: "Label" };
const NONE = "-";

/** Calls `changed` with the upload's options for columns. */
export function columnTable(changed) {
  const element = h("div.scrolls.preview", { tabindex: "0", role: "group", "aria-label": "The first rows" });
  let selects = new Map(); // by column, in the file's order
  let joined = []; // the text columns, in the order in which the service joined them
  let drawn;

  const withUse = (use) => [...selects.keys()].filter((column) => selects.get(column).value === use);

  function onchange({ target }) {
    for (const select of selects.values())
      if (target.value === "id" && select !== target && select.value === "id") select.value = "";
    const [text, id, labels] = ["text", "id", "label"].map(withUse);
    const same = text.length === joined.length && text.every((column) => joined.includes(column));
    changed({
      text_column: same ? joined : text,
      id_column: id[0] ?? NONE,
      label_column: labels.length ? labels : NONE,
    });
  }

  /** Columns in use come first, so that they are in view. */
  function draw(columns, rows, useOf) {
    const select = (column) =>
      h("select", { onchange, "aria-label": `Use of ${column}` }, optionsOf(Object.entries(USES)));
    selects = new Map(columns.map((column) => [column, select(column)]));
    const order = [...columns.keys()].sort((one, other) => !useOf(columns[one]) - !useOf(columns[other]));
    const head = (place) =>
      h("th", { scope: "col" }, h("bdi.one-line", columns[place]), selects.get(columns[place]));
    const row = (cells) =>
      h(
        "tr",
        order.map((place) => h("td", h("div", { dir: "auto" }, cells[place]))),
      );
    fill(element, h("table", h("thead", h("tr", order.map(head))), h("tbody", rows.map(row))));
  }

  /** With `byHand`, the person has chosen what each column holds, and those choices are kept. */
  function show({ columns = [], rows = [], text_columns = [], id_column, label_columns = [] }, byHand) {
    const useOf = (column) =>
      text_columns.includes(column)
        ? "text"
        : label_columns.includes(column)
          ? "label"
          : column === id_column
            ? "id"
            : "";
    if (byHand) return;
    const content = JSON.stringify([columns, rows]);
    if (content !== drawn) draw(columns, rows, useOf);
    [drawn, joined, element.hidden] = [content, text_columns, !columns.length];
    for (const [column, select] of selects) select.value = useOf(column);
  }
  return { element, show };
}
