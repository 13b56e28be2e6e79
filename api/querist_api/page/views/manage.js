// Changing a session: its documents, classes, settings and people.

import { mayInvite, role } from "../account.js";
import { call, post } from "../api.js";
import { ask } from "../dialog.js";
import { card, field, fill, h, option, options } from "../dom.js";
import { form } from "../forms.js";
import { classRows } from "../parts/class-rows.js";
import { filePicker } from "../parts/file-picker.js";
import { settingsForm, teamSettings } from "../parts/settings.js";
import { count, number } from "../format.js";

export function manageView(session) {
  return h(
    "div.pair",
    h("div.stack", documentsCard(session), classesCard(session)),
    h(
      "div.stack",
      settingsCard(session),
      mayInvite() && inviteCard(session),
      role() === "admin" && deleteCard(session),
    ),
  );
}

function documentsCard(session) {
  const picker = filePicker(() => {});
  async function add() {
    const { added, unchanged, empty } = await picker.sendTo(`${session.path}/documents`);
    await session.refresh();
    return `Added ${count(added, "document")}; ${number(unchanged)} known already, ${number(empty)} without text.`;
  }
  return card("Add documents", form("form.stack", add, picker.element, h("button", "Add the file")));
}

function classesCard(session) {
  const rows = classRows();
  const [from, into] = [h("select", { required: true }), h("select", { required: true })];
  session.watch(
    ({ classes }) => classes,
    () => {
      for (const list of [from, into]) fill(list, option("", "Choose"), options(session.classNames));
    },
  );
  const editor = {
    element: rows.element,
    pick: ({ classes }) => classes,
    show: ({ classes }) => rows.set(classes),
    values: () => ({ rename: rows.renamed(), classes: rows.classes() }),
  };
  async function merge() {
    if (from.value === into.value) throw new Error("Choose two different classes.");
    const question = `Turn every “${from.value}” label into “${into.value}”?`;
    if (!(await ask(question, "This cannot be undone.", { merge: "Merge them" }))) return null;
    await session.change({ merge: { [from.value]: into.value } });
    return "Merged.";
  }
  return card(
    "Classes",
    h("p.muted", "A renamed class keeps its labels. To remove a class, merge it into another."),
    settingsForm(session, editor, "Save classes"),
    form("form.row", merge, field("Merge", from), field("Into", into), h("button", "Merge")),
  );
}

function settingsCard(session) {
  return card("Settings", settingsForm(session, teamSettings(), "Save settings"));
}

function inviteCard(session) {
  const name = h("input", { required: true, maxlength: 200, dir: "auto" });
  async function invite() {
    const grant = { role: "annotator", name: name.value, annotator: name.value, sessions: [session.id] };
    const link = new URL((await post("sign-in-links", grant)).url);
    const value = new URL(link.hash, location.href); // behind a proxy, the browser knows the address best
    const shown = h("input", { readonly: true, value, onfocus: () => shown.select() });
    return field(["Sign-in link for ", h("bdi", name.value)], shown);
  }
  return card(
    "Invite an annotator",
    h("p.muted", "The link works once, within a day, and only for labelling this session."),
    form("form.row", invite, field("Annotator's name", name), h("button", "Make a link")),
  );
}

function deleteCard(session) {
  async function remove() {
    const { documents, labelled } = session.state;
    const lost = `${count(documents, "document")} and ${count(labelled, "label")}`;
    if (!(await ask(`Delete ${session.id}?`, `Its ${lost} cannot be brought back.`, { delete: "Delete it" })))
      return;
    await call("DELETE", session.path);
    location.hash = "#/";
  }
  return card("Delete", form("form.stack", remove, h("button.danger", "Delete this session")));
}
