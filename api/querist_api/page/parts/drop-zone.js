// Where files and folders are dropped or chosen.

import { h } from "../dom.js";
import { count } from "../format.js";

/** `choose` is called with a list of files. A file in a dropped folder has its path as its name. */
export function dropZone(choose) {
  const title = h("strong", "Drop files here, or choose them");
  const take = (files) => {
    if (!files.length) return;
    title.textContent = files.length > 1 ? count(files.length, "file") : files[0].name;
    input.value = ""; // the same file, once mended, may be chosen again
    choose(files);
  };
  const input = h("input.unseen", { type: "file", multiple: true, onchange: () => take([...input.files]) });
  const zone = h(
    "label.drop",
    {
      ondragover: () => zone.classList.add("over"),
      ondragleave: () => zone.classList.remove("over"),
      ondrop: async ({ dataTransfer }) => {
        zone.classList.remove("over");
        const items = [...dataTransfer.items].filter(({ kind }) => kind === "file");
        const found = items.map((item) => {
          const entry = item.webkitGetAsEntry();
          return entry?.isDirectory ? filesUnder(entry) : item.getAsFile();
        });
        take((await Promise.all(found)).flat());
      },
    },
    input,
    title,
    h("span.muted", "Spreadsheets, references, tickets, mail, PDF or Word files, a zip, or one text a line"),
  );
  return zone;
}

async function filesUnder(entry) {
  if (entry.isFile) {
    const content = await new Promise((done, fail) => entry.file(done, fail));
    return [new File([content], entry.fullPath.slice(1))];
  }
  const [reader, entries] = [entry.createReader(), []];
  const next = () => new Promise((done, fail) => reader.readEntries(done, fail));
  for (let more = await next(); more.length; more = await next()) entries.push(...more);
  return (await Promise.all(entries.map(filesUnder))).flat();
}

/** One file as it is, and several as a form. */
export function asOneBody(files) {
  if (files.length === 1) return files[0];
  const boundary = crypto.getRandomValues(new Uint32Array(4)).join("");
  const parts = files.flatMap((file) => {
    const name = file.name.replace(/["\\\r\n]/g, "_");
    const header = `Content-Disposition: form-data; name="file"; filename="${name}"`;
    return [`--${boundary}\r\n${header}\r\n\r\n`, file, "\r\n"];
  });
  return new Blob([...parts, `--${boundary}--\r\n`], { type: `multipart/form-data; boundary=${boundary}` });
}
