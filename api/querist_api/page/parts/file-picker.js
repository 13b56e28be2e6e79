// Choosing a file, and saying how to read it. The preview and the upload are sent the same options.

import { post } from "../api.js";
import { check, checkbox, field, fill, h, optionsOf, radios } from "../dom.js";
import { count, number, plain } from "../format.js";
import { columnTable } from "./column-table.js";

const MAKERS = {
  verified: ["People, with care", "They train the model and count as evidence of its accuracy."],
  weak: ["A rule or a model", "They are hints. People's answers show how far to trust them."],
  keep: ["I am not sure", "They train the model, and audits show how often they are right."],
  ignore: ["Leave them out", "Every text is labelled afresh."],
};
const ENCODINGS = {
  "": "Choose the alphabet",
  "utf-8": "Unicode (UTF-8)",
  cp1252: "Western European",
  cp1250: "Central European",
  cp1251: "Cyrillic",
  cp1253: "Greek",
  cp1254: "Turkish",
  cp1255: "Hebrew",
  cp1256: "Arabic",
  cp1257: "Baltic",
  cp932: "Japanese",
  gb18030: "Simplified Chinese",
  big5: "Traditional Chinese",
  cp949: "Korean",
};

/** `context()` gives more options for the preview. `onpreview` is called with each preview that arrives. */
export function filePicker(context, onpreview = () => {}) {
  let file = null;
  let chosen = {}; // the options that the person has set
  let latest = null;
  const set = (more) => ((chosen = { ...chosen, ...more }), read());
  const reshape = (more) => set({ ...more, text_column: null, id_column: null, label_column: null });

  const summary = h("div.stack", { role: "status" });
  const table = columnTable(set);
  const sheet = h("select", { onchange: () => reshape({ sheet: JSON.parse(sheet.value) }) });
  const encoding = h(
    "select",
    { onchange: () => reshape({ encoding: encoding.value || null }) },
    optionsOf(Object.entries(ENCODINGS)),
  );
  const header = checkbox(true);
  header.addEventListener("change", () => reshape({ header: header.checked }));
  const makers = radios("Who made the labels in this file?", MAKERS, "keep", (labels) => set({ labels }));
  const [sheetField, encodingField, headerCheck] = [
    field("Sheet", sheet),
    field("If letters look wrong", encoding),
    check("The first row names the columns", header),
  ];
  const details = h(
    "div.stack",
    { hidden: true },
    h("div.row.reading", sheetField, encodingField, headerCheck),
    table.element,
    summary,
    makers.element,
  );

  function choose(picked) {
    [file, chosen, encoding.value, details.hidden] = [picked, {}, "", false];
    makers.set("keep");
    show({ sheets: [], sheets_used: [] });
    read();
  }

  async function read() {
    if (!file) return;
    const mine = (latest = send("previews", { ...context(), lenient: true }).catch(({ message }) => ({
      problem: message,
    })));
    fill(summary, h("p.muted", "Reading…"));
    const preview = await mine;
    if (mine !== latest) return;
    if (chosen.text_column?.length === 0 && preview.text_columns?.length)
      preview.problem = "Choose a column for the text.";
    show(preview);
    if (!preview.problem) onpreview(preview);
  }

  function show(preview) {
    if (preview.sheets) showSheets(preview);
    header.checked = preview.header ?? true;
    encodingField.hidden = preview.encoding === null;
    headerCheck.hidden = !preview.columns?.length;
    makers.element.hidden = !preview.labelled && !chosen.labels;
    table.show(preview, Boolean(chosen.text_column));
    fill(summary, preview.problem ? h("p.error", plain(preview.problem)) : counts(preview), notes(preview));
  }

  /** Offers each sheet alone, those that were read together, and all of them. */
  function showSheets({ sheets, sheets_used }) {
    const groups = [...sheets.map((name) => [name]), sheets_used, sheets].filter(({ length }) => length);
    const titles = new Map(groups.map((names) => [JSON.stringify(names), names.join(" + ")]));
    fill(sheet, optionsOf(titles)).value = JSON.stringify(sheets_used);
    sheetField.hidden = sheets.length < 2;
  }

  async function send(path, more) {
    const [sent, query] = [file, { filename: file.name, ...chosen, ...more }];
    const readable = await sent
      .slice(0, 1)
      .arrayBuffer()
      .catch(() => false);
    if (!readable) throw new Error("The file has changed since you chose it. Choose it again.");
    return post(path, sent, { query });
  }

  /** The preview of the file as it would be uploaded now. It throws what stands in the way. */
  async function preview() {
    if (!file) throw new Error("Choose a file first.");
    if ((await latest).problem) await read(); // its cause may have passed
    const reply = await latest;
    if (reply.problem) throw new Error(plain(reply.problem));
    return reply;
  }

  return { element: h("div.stack", dropZone(choose), details), name: () => file.name, read, preview, send };
}

function dropZone(choose) {
  const title = h("strong", "Drop a file here, or choose one");
  const take = ([file]) => {
    if (!file) return;
    title.textContent = file.name;
    input.value = ""; // the same file, once mended, may be chosen again
    choose(file);
  };
  const input = h("input.unseen", { type: "file", onchange: () => take(input.files) });
  const zone = h(
    "label.drop",
    {
      ondragover: () => zone.classList.add("over"),
      ondragleave: () => zone.classList.remove("over"),
      ondrop: (event) => {
        zone.classList.remove("over");
        take(event.dataTransfer.files);
      },
    },
    input,
    title,
    h(
      "span.muted",
      "A spreadsheet, an export of references or tickets, a zip of text files, or one text a line",
    ),
  );
  return zone;
}

function counts({ documents, labelled, empty }) {
  if (documents === undefined) return null;
  const parts = [
    count(documents, "document"),
    labelled > 0 && `${number(labelled)} labelled already`,
    empty > 0 && `${count(empty, "row")} without text left out`,
  ];
  return h("p", h("strong", parts.filter(Boolean).join(" · ")));
}

/** What the service wants a person to know about how it read a file. */
const notes = (reply) => reply.notes?.map((note) => h("p.notice.warning", plain(note)));
