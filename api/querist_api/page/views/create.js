// A new session from a file. The file is read first, so its labels can propose the classes.

import { get, post } from "../api.js";
import { card, field, h, radios } from "../dom.js";
import { count } from "../format.js";
import { form } from "../forms.js";
import { notify, remind } from "../notices.js";
import { filePicker } from "../parts/file-picker.js";
import { finishSettings } from "../parts/finish.js";
import { findingGoal, sortingGoal } from "../parts/goals.js";
import { teamSettings } from "../parts/settings.js";

const GOALS = {
  finish: ["Label all my rows", "You label as few as it takes, and get them all back at a proven accuracy."],
  train: ["Train a model for new texts", "You label until the model stops improving."],
  find: ["Find all of one kind", "You read the likeliest first, and stop when nearly all are found."],
};

export async function createView() {
  const [{ sessions }, { strategies }] = await Promise.all([get("sessions"), get("methods")]);
  const taken = new Set(sessions.map(({ id }) => id));
  const id = h("input", { required: true, pattern: "[\\w\\-]{1,64}", title: "Letters, digits, _ and -" });
  const team = teamSettings();
  const picker = filePicker(
    () => ({ multi_label: goal.multiLabel() }),
    (preview) => {
      id.defaultValue = freeId(picker.name(), taken); // a name that was typed stays
      for (const each of Object.values(goals)) each.propose(preview);
    },
  );
  const goals = { sort: sortingGoal(strategies, picker.read), find: findingGoal() };
  const target = finishSettings(false);
  let goal;

  function choose(name) {
    goal = name === "find" ? goals.find : goals.sort;
    target.element.hidden = name !== "finish";
    for (const { element } of Object.values(goals))
      element.hidden = element.disabled = element !== goal.element;
    picker.read();
  }

  async function create() {
    const { settings, labels } = await goal.plan(await picker.preview());
    if (taken.has(id.value)) throw new Error(`There is a session named ${id.value} already.`);
    if (!target.element.hidden) Object.assign(settings, target.values());
    const session = await post("sessions", { id: id.value, ...settings, ...team.values() });
    const path = `sessions/${session.id}`;
    try {
      const added = await picker.send(`${path}/documents`, { label_map: JSON.stringify(labels) });
      if (added.doubtful_pairs)
        remind(`${count(added.doubtful_pairs, "pair")} of records may be one paper. Decide under Manage.`);
      location.hash = `#/${path}`;
    } catch (error) {
      notify(`The session was made, but its file was not added. ${error.message}`);
      location.hash = `#/${path}/manage`;
    }
  }

  choose("finish");
  return h(
    "div.column",
    h("h1", "New session"),
    card("1. Texts", picker.element),
    form(
      "form.stack",
      create,
      card(
        "2. Goal",
        radios("What do you want to do?", GOALS, "finish", choose).element,
        goals.sort.element,
        target.element,
        goals.find.element,
      ),
      card("3. Settings", field("Session name", id), team.element),
      h("button.primary", "Create and start labelling"),
    ),
  );
}

function freeId(filename, taken) {
  const stem = filename.split(".")[0].match(/\w+/g)?.join("-").slice(0, 60) ?? "session";
  let id = stem;
  for (let copy = 2; taken.has(id); copy += 1) id = `${stem}-${copy}`;
  return id;
}
