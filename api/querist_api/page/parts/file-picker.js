// Choosing a file, and saying how to read it. The preview and the upload are sent the same options.

import { post } from "../api.js";
import { check, checkbox, field, fill, h, optionsOf, radios } from "../dom.js";
import { count, number, plain } from "../format.js";
import { columnTable } from "./column-table.js";
import { asOneBody, dropZone } from "./drop-zone.js";

const MAKERS = {
  verified: ["People, with care", "They train the model and count as evidence of its accuracy."],
  weak: ["A rule or a model", "They are hints. People's answers show how far to trust them."],
  keep: ["I am not sure", "They train the model, and audits show how often they are right."],
  ignore: ["Leave them out", "Every text is labelled afresh."],
};
const DOUBTFUL = {
  add: ["They are new rows", "Such as the same short answer from someone else. They are added."],
  update: ["They are the same rows", "Their cells and labels update the rows that are there."],
};
const ENCODINGS = {
  "": "Choose the alphabet",
  "utf-8": "Unicode (UTF-8)",
  cp1252: "Western European",
  "mac-roman": "Western European (Mac)",
  cp1250: "Central European",
  cp1251: "Cyrillic",
  "koi8-r": "Cyrillic (KOI8-R)",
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
  let files = null;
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
  const doubts = radios("What are these rows?", DOUBTFUL, "add", (doubtful) => set({ doubtful }));
  const [sheetField, encodingField, headerCheck] = [
    field("Sheet", sheet),
    field("If letters look wrong", encoding),
    check("The first row names the columns", header),
  ];
  const details = h(
    "div.stack",
    { hidden: true },
    h("div.row.read-options", sheetField, encodingField, headerCheck),
    table.element,
    summary,
    doubts.element,
    makers.element,
  );

  function choose(picked) {
    [files, chosen, encoding.value, details.hidden] = [picked, {}, "", false];
    makers.set("keep");
    for (const radio of doubts.element.querySelectorAll("input")) radio.checked = false;
    show({ sheets: [], sheets_used: [] });
    read();
  }

  async function read() {
    if (!files) return;
    details.hidden = false;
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
    headerCheck.hidden = !preview.columns?.length && !preview.problem?.includes("no header");
    makers.element.hidden = !preview.labelled && !chosen.labels;
    doubts.element.hidden = !preview.doubtful;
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
    const [sent, query] = [files, { filename: files[0].name, ...chosen, ...more }];
    await Promise.all(sent.map((each) => each.slice(0, 1).arrayBuffer())).catch(() => {
      throw new Error("The file has changed since you chose it. Choose it again.");
    });
    return post(path, asOneBody(sent), { query });
  }

  /** The preview of the file as it would be uploaded now. It throws what stands in the way. */
  async function preview() {
    if (!files) throw new Error("Choose a file first.");
    if ((await latest).problem) await read(); // its cause may have passed
    const reply = await latest;
    if (reply.problem) throw new Error(plain(reply.problem));
    if (reply.doubtful && !chosen.doubtful) throw new Error("Say first whether those rows are new.");
    return reply;
  }

  const name = () => files[0].name.split("/")[0]; // of the first file, or of its folder
  const hide = () => (details.hidden = true);
  return { element: h("div.stack", dropZone(choose), details), name, read, preview, send, hide };
}

function counts({ documents, labelled, duplicates, empty, outcome, doubtful }) {
  if (documents === undefined) return null;
  const parts = [
    count(documents, "document"),
    labelled > 0 && `${number(labelled)} labelled already`,
    duplicates > 0 && count(duplicates, "duplicate"),
    empty > 0 && `${count(empty, "row")} without text`,
  ];
  const known = outcome && outcome.added !== documents;
  return [
    h("p", h("strong", parts.filter(Boolean).join(" · "))),
    known && h("p", `In this session: ${[`${number(outcome.added)} new`, ...changes(outcome)].join("; ")}.`),
    doubtful > 0 &&
      h(
        "p.notice.warning",
        `The session already has the text of ${count(doubtful, "row")}, and nothing shows whether those are new.`,
      ),
  ];
}

/** What an upload does besides adding documents, as phrases. */
export const changes = ({ labelled, updated, unchanged, duplicates, doubtful_pairs }) =>
  [
    labelled > 0 && `${number(labelled)} with a new label`,
    updated > 0 && `${number(updated)} updated`,
    unchanged > 0 && `${number(unchanged)} known already`,
    duplicates > 0 && count(duplicates, "duplicate"),
    doubtful_pairs > 0 && `${count(doubtful_pairs, "pair")} that may be one paper`,
  ].filter(Boolean);

/** What the service wants a person to know about how it read a file. */
export const notes = (reply) => reply.notes?.map((note) => h("p.notice.warning", plain(note)));
