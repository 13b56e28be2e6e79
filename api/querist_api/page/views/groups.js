// Groups of similar documents. A person names, merges or drops them, and makes classes of the rest.

import { post } from "../api.js";
import { ask } from "../dialog.js";
import { button, card, field, fill, h, option, setOptions } from "../dom.js";
import { count, fold, number, plain } from "../format.js";
import { form, outcome } from "../forms.js";
import { groupRow } from "../parts/group-row.js";

const MOST = 200;
const STEP = 1.5; // the factor of "More" and "Fewer"
const CLASS = "class:"; // starts the value of an option that names a class

export function groupsView(session) {
  const scope = h("select", { onchange: () => find() });
  const wanted = h("input.short", { type: "number", min: 1, max: MOST, placeholder: "Automatic" });
  const [list, make] = [h("ul.entries"), h("button.primary")];
  const status = h("div");
  let [rows, within] = [[], null];

  /** Lists so many groups, or as many as the service picks. A reply is dropped once a newer one is asked for. */
  function find(asked) {
    const { line, run } = outcome("Looking for groups…");
    fill(status, line);
    chosen.inert = true;
    run(async () => {
      const label = scope.value.startsWith(CLASS) ? scope.value.slice(CLASS.length) : null;
      const body = { count: asked, label, unplaced: scope.value === "unplaced" };
      const reply = await post(`${session.path}/groups`, body);
      if (!status.contains(line)) return null;
      const ticked = Boolean(label) || !session.classNames.length;
      [rows, within] = [reply.groups.map((group, place) => groupRow(session, group, place, ticked)), label];
      wanted.value = rows.length || "";
      [chosen.hidden, chosen.inert] = [!rows.length, false];
      fill(make, within ? ["Split ", h("bdi", within), " into these"] : "Make classes");
      fill(
        list,
        rows.map(({ element }) => element),
      );
      return summary(reply);
    });
  }

  async function makeClasses() {
    const classes = rows.map(({ value }) => value()).filter(Boolean);
    const names = new Set(classes.map(({ name }) => fold(name)));
    if (names.size < (within ? 2 : 1))
      throw new Error(within ? "A split needs two groups with different names." : "Tick a group first.");
    const question = [`Split “${within}”?`, "Its labels will be asked again.", { split: "Split it" }];
    if (within && !(await ask(...question))) return;
    await post(`${session.path}/groups/classes`, { classes, split: within });
    location.hash = `#/${session.path}/label`;
  }

  const advice = "Groups with one name become one class. Membership only starts the model: it is not a label.";
  const chosen = form("form.stack", makeClasses, list, h("p.muted", advice), h("div.row", make));
  const onsubmit = (event) => (event.preventDefault(), find(wanted.valueAsNumber || null));
  session.watch(
    () => session.classNames,
    () =>
      setOptions(
        scope,
        option("", "All"),
        option("unplaced", "“None of these”, and novel texts"),
        session.classNames.map((name) => option(CLASS + name, `Class: ${name}`)),
      ),
  );
  chosen.hidden = true;
  if (!session.state.llm) find(); // a language model's names are paid for, so they wait for a click
  return card(
    "Groups of similar documents",
    h(
      "form.row",
      { onsubmit },
      field("Documents", scope),
      field("Number of groups", wanted),
      h("button", "Find groups"),
      button("Fewer", () => find(Math.max(1, Math.floor(rows.length / STEP)))),
      button("More", () => find(Math.min(MOST, Math.max(2, Math.ceil(rows.length * STEP))))),
    ),
    status,
    chosen,
  );
}

function summary({ groups, provisional, waiting, unnamed_because }) {
  const documents = groups.reduce((sum, { size }) => sum + size, 0);
  return [
    groups.length ? `${count(groups.length, "group")} of ${count(documents, "document")}.` : "Nothing to group.",
    (provisional || waiting > 0) && " The texts are still being read, so later groups will be better.",
    waiting > 0 && ` Not read yet: ${number(waiting)}.`,
    unnamed_because && ` ${plain(unnamed_because)}`,
  ];
}
