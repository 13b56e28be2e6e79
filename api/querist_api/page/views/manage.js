// Changing a session: its documents, classes, settings and people.

import { role } from "../account.js";
import { call } from "../api.js";
import { ask } from "../dialog.js";
import { card, field, fill, h, option, options } from "../dom.js";
import { form } from "../forms.js";
import { documentsCard } from "../parts/add-documents.js";
import { classRows } from "../parts/class-rows.js";
import { duplicatesCard } from "../parts/duplicates.js";
import { llmCard } from "../parts/llm.js";
import { finishSettings } from "../parts/finish.js";
import { peopleCard } from "../parts/people.js";
import { settingsForm, teamSettings } from "../parts/settings.js";
import { count } from "../format.js";

export function manageView(session) {
  return h(
    "div.pair",
    h("div.stack", documentsCard(session), duplicatesCard(session), classesCard(session), llmCard(session)),
    h(
      "div.stack",
      settingsCard(session),
      !session.state.find && card("Goal", settingsForm(session, finishSettings(true), "Save the goal")),
      role() === "admin" && peopleCard(session),
      role() === "admin" && deleteCard(session),
    ),
  );
}

function classesCard(session) {
  const rows = classRows();
  const [from, into, whole, unwanted] = Array.from({ length: 4 }, () => h("select", { required: true }));
  const parts = h("textarea", { rows: 2, required: true, dir: "auto" });
  session.watch(
    ({ classes }) => classes,
    () => {
      for (const list of [from, into, whole, unwanted]) fill(list, option("", "Choose"), options(session.classNames));
    },
  );
  const editor = {
    element: rows.element,
    pick: ({ classes }) => classes,
    show: ({ classes }) => rows.set(classes),
    values: async () => ({ rename: await rows.renames(), classes: rows.classes() }),
  };
  async function merge() {
    if (from.value === into.value) throw new Error("Choose two different classes.");
    const question = `Turn every “${from.value}” label into “${into.value}”?`;
    if (!(await ask(question, "This cannot be undone.", { merge: "Merge them" }))) return null;
    await session.change({ merge: { [from.value]: into.value } });
    return "Merged.";
  }
  async function split() {
    const names = parts.value.split("\n").filter((name) => name.trim());
    if (names.length < 2) throw new Error("Name two or more parts, each on its own line.");
    if (!(await ask(`Split “${whole.value}”?`, "Its labels will be asked again.", { split: "Split it" }))) return null;
    await session.change({ split: { [whole.value]: names } });
    parts.value = "";
    return "Split. Its labels come first on the Label tab.";
  }
  async function remove() {
    const lost = "Its documents lose that label, and will be asked again.";
    if (!(await ask(`Remove “${unwanted.value}”?`, lost, { remove: "Remove it" }))) return null;
    await session.change({ remove: [unwanted.value] });
    return "Removed.";
  }
  return card(
    "Classes",
    h("p.muted", "A renamed class keeps its labels. After you add one, Review lists the labels that it may fit."),
    settingsForm(session, editor, "Save classes"),
    form("form.row", merge, field("Merge", from), field("Into", into), h("button", "Merge")),
    form("form.row", split, field("Split", whole), field("Parts, one a line", parts), h("button", "Split")),
    form("form.row", remove, field("Remove", unwanted), h("button", "Remove the class")),
  );
}

function settingsCard(session) {
  return card("Settings", settingsForm(session, teamSettings(), "Save settings"));
}

function deleteCard(session) {
  async function remove() {
    const { documents, labelled } = session.state;
    const lost = `${count(documents, "document")} and ${count(labelled, "label")}`;
    const unlinked = (error) => (error.status === 404 ? null : Promise.reject(error));
    const link = await call("GET", `${session.path}/label-studio`).catch(unlinked);
    const copies = link ? ` Label Studio has copies of texts, in ${count(link.tasks, "task")}.` : "";
    const answers = link
      ? { delete: "Delete it and those tasks", keep: "Delete it, and keep the tasks" }
      : { keep: "Delete it" };
    const answer = await ask(`Delete ${session.id}?`, `Its ${lost} cannot be brought back.${copies}`, answers);
    if (!answer) return;
    await call("DELETE", session.path, { query: { label_studio: answer } });
    location.hash = "#/";
  }
  return card("Delete", form("form.stack", remove, h("button.danger", "Delete this session")));
}
