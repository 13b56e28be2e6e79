// A document in a list, with a way to set its label in place.

import { annotator, mayWrite } from "../account.js";
import { get } from "../api.js";
import { check, checkbox, h, options, passage } from "../dom.js";
import { form } from "../forms.js";
import * as outbox from "../outbox.js";
import { classesOf, labelText } from "../wording.js";

export function entry(session, { id, text, label }, note) {
  const { element, value } = (session.state.multi_label ? several : one)(session.classNames, label);
  async function save() {
    const vote = value();
    if (!(await outbox.send(session.id, annotator(), { id, label: vote }))) throw new Error("Not saved.");
    session.refresh();
    const stored =
      mayWrite() && (await get(`${session.path}/documents/${encodeURIComponent(id)}`).catch(() => null));
    const outvoted = stored?.id === id && labelText(stored.label) !== labelText(vote);
    return outvoted
      ? ["Saved, but the majority still says ", h("bdi", labelText(stored.label)), "."]
      : "Saved.";
  }
  return h("li.entry", h("div", passage(text), note), form("form.row", save, element, h("button", "Save")));
}

function one(names, label) {
  const blank = h("option", { value: "" }, "No label yet");
  const element = h(
    "select",
    { required: true, "aria-label": "Class" },
    label === null && blank,
    options(names),
  );
  element.value = label ?? "";
  return { element, value: () => element.value };
}

function several(names, label) {
  const boxes = names.map((name) => checkbox(classesOf(label).includes(name)));
  const checks = names.map((name, place) => check(h("bdi", name), boxes[place]));
  return {
    element: h("div.row.boxes", { role: "group", "aria-label": "Classes" }, checks),
    value: () => names.filter((_, place) => boxes[place].checked),
  };
}
