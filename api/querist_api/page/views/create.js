// A new session from a file. The file is read first, so its labels can propose the classes.

import { get, post } from "../api.js";
import { card, check, checkbox, field, fill, h, options } from "../dom.js";
import { form } from "../forms.js";
import { notify } from "../notices.js";
import { classRows } from "../parts/class-rows.js";
import { filePicker } from "../parts/file-picker.js";
import { teamSettings } from "../parts/settings.js";
import { count, fold, labelText, number } from "../format.js";

export async function createView() {
  const [{ sessions }, { strategies }] = await Promise.all([get("sessions"), get("methods")]);
  const taken = new Set(sessions.map(({ id }) => id));
  const id = h("input", { required: true, pattern: "[\\w\\-]{1,64}", title: "Letters, digits, _ and -" });
  const [classes, settings, multiLabel, picker] = [classRows(), teamSettings(), checkbox(), filePicker(read)];
  const found = h("div.stack", { role: "status" });
  const strategy = h("select", { onchange: describe }, options(strategies.map(({ name }) => name)));
  const summary = h("p.muted");
  let reading = null;
  let proposed = new Set();

  function describe() {
    fill(summary, strategies[strategy.selectedIndex].summary);
  }

  async function read() {
    const mine = (reading = picker.sendTo("previews", { multi_label: multiLabel.checked || null }));
    fill(found, h("p.muted", "Reading…"));
    const preview = await mine.catch((error) => error);
    if (mine !== reading) return;
    if (preview instanceof Error) return void fill(found, h("p.error", preview.message));
    fill(found, excerpt(preview));
    id.value ||= freeId(picker.name(), taken);
    multiLabel.checked ||= preview.multi_label;
    if (!preview.classes.length) return;
    const typed = classes.classes().filter(({ name, description }) => description || !proposed.has(name));
    const added = missing(preview.classes, typed);
    proposed = new Set(added.map(({ name }) => name));
    classes.set([...typed, ...added]);
  }

  async function create() {
    if (!reading) throw new Error("Choose a file first.");
    const [unnamed] = missing((await reading).classes, classes.classes());
    if (unnamed)
      throw new Error(`The file has the label “${unnamed.name}”. Add it, or ignore the file's labels.`);
    if (classes.classes().length < (multiLabel.checked ? 1 : 2)) throw new Error("Name the classes first.");
    if (taken.has(id.value)) throw new Error(`There is a session named ${id.value} already.`);
    const session = await post("sessions", {
      id: id.value,
      classes: classes.classes(),
      multi_label: multiLabel.checked,
      strategy: strategy.value,
      ...settings.values(),
    });
    const path = `sessions/${session.id}`;
    try {
      await picker.sendTo(`${path}/documents`);
      location.hash = `#/${path}`;
    } catch (error) {
      notify(`The session was made, but its file was not added. ${error.message}`);
      location.hash = `#/${path}/manage`;
    }
  }

  strategy.value = "auto";
  describe();
  multiLabel.addEventListener("change", () => reading && read());
  return h(
    "div.column",
    h("h1", "New session"),
    card("1. Texts", picker.element, found),
    form(
      "form.stack",
      create,
      card("2. Classes", classes.element, check("A document may have several classes", multiLabel)),
      card(
        "3. Settings",
        field("Session name", id),
        settings.element,
        h("details", h("summary", "Advanced"), field("Strategy", strategy), summary),
      ),
      h("button.primary", "Create and start labelling"),
    ),
  );
}

function excerpt({ documents, labelled, empty, first }) {
  const counts = [
    count(documents, "document"),
    labelled > 0 && `${number(labelled)} labelled already`,
    empty > 0 && `${count(empty, "row")} without text left out`,
  ];
  const line = ({ text, label }) =>
    h("li", h("span.one-line", { dir: "auto" }, text), label && h("bdi.tag", labelText(label)));
  return [h("p", h("strong", counts.filter(Boolean).join(" · "))), h("ul.excerpt", first.map(line))];
}

function missing(wanted, classes) {
  const known = new Set(classes.map(({ name }) => fold(name)));
  return wanted.filter(({ name }) => !known.has(fold(name)));
}

function freeId(filename, taken) {
  const stem = filename.split(".")[0].match(/\w+/g)?.join("-").slice(0, 60) ?? "session";
  let id = stem;
  for (let copy = 2; taken.has(id); copy += 1) id = `${stem}-${copy}`;
  return id;
}
