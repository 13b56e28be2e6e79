// Changing a session: its documents, classes, settings and people.

import { mayInvite, role } from "../account.js";
import { call, post } from "../api.js";
import { card, field, fill, h, options } from "../dom.js";
import { form } from "../forms.js";
import { classRows } from "../parts/class-rows.js";
import { filePicker } from "../parts/files.js";
import { teamSettings } from "../parts/settings.js";
import { count, number } from "../wording.js";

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
    ({ classes }) => {
      rows.set(classes);
      for (const list of [from, into])
        fill(list, h("option", { value: "" }, "Choose"), options(session.classNames));
    },
  );
  async function save() {
    await session.change({ rename: rows.renamed(), classes: rows.classes() });
    return "Saved.";
  }
  async function merge() {
    if (!confirm(`Turn every “${from.value}” label into “${into.value}”? This cannot be undone.`))
      return null;
    await session.change({ merge: { [from.value]: into.value } });
    return "Merged.";
  }
  return card(
    "Classes",
    h("p.muted", "A renamed class keeps its labels. To remove a class, merge it into another."),
    form("form.stack", save, rows.element, h("button", "Save classes")),
    form("form.row", merge, field("Merge", from), field("Into", into), h("button", "Merge")),
  );
}

function settingsCard(session) {
  const { fields, values } = teamSettings(session.state);
  const save = () => session.change(values()).then(() => "Saved.");
  return card("Settings", form("form.stack", save, fields, h("button", "Save settings")));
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
    if (!confirm(`Delete ${session.id} with its ${lost}? This cannot be undone.`)) return;
    await call("DELETE", session.path);
    location.hash = "#/";
  }
  return card("Delete", form("form.stack", remove, h("button.danger", "Delete this session")));
}
