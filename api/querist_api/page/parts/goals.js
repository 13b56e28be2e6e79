// What a new session is for. Each goal has its fields, takes hints from the file's preview, and gives
// the session's settings and the class for each of the file's labels.

import { check, checkbox, field, fill, h, option, options, optionsOf } from "../dom.js";
import { fold, percent } from "../format.js";
import { classRows } from "./class-rows.js";

const OTHER = "Other";
const BOUNDS = {
  test: "The standard statistical test",
  curve: "A fitted curve: sooner, but it assumes more",
};

export function sortingGoal(strategies, reread) {
  const [rows, multiLabel, summary] = [classRows(), checkbox(), h("p.muted")];
  const describe = () => fill(summary, strategies[strategy.selectedIndex].summary);
  const strategy = h("select", { onchange: describe }, options(strategies.map(({ name }) => name)));
  strategy.value = "auto";
  describe();
  let asked = null; // until the person has ticked or cleared the box, it follows the file
  multiLabel.addEventListener("change", () => {
    asked = multiLabel.checked;
    reread();
  });

  /** Rows that the person has written in stay; the rest make way for the file's labels. */
  function propose(preview) {
    multiLabel.checked = asked ?? preview.multi_label;
    const labels = new Set(preview.classes.map(({ name }) => name));
    const kept = rows
      .named()
      .filter(({ was, name, description }) => labels.has(was) || description || name !== was);
    const bound = kept.map((row) => ({
      ...row,
      was: labels.has(row.was)
        ? row.was
        : ([...labels].find((label) => fold(label) === fold(row.name)) ?? null),
    }));
    const present = new Set(bound.flatMap(({ was, name }) => [name, was ?? name]).map(fold));
    rows.set([...bound, ...preview.classes.filter(({ name }) => !present.has(fold(name)))]);
  }

  async function plan() {
    const classes = rows.classes();
    return {
      settings: { classes, multi_label: multiLabel.checked, strategy: strategy.value },
      labels: await rows.renames(),
    };
  }

  const element = h(
    "fieldset.stack",
    rows.element,
    h("p.muted", "Do you not know the classes yet? Leave them empty, and Querist proposes groups."),
    check("A document may have several classes", multiLabel),
    h("details", h("summary", "Advanced"), field("Strategy", strategy), summary),
  );
  return { element, multiLabel: () => asked, propose, plan };
}

export function findingGoal() {
  const name = h("input", { required: true, maxlength: 200, dir: "auto", value: "Relevant" });
  const description = h("textarea", { rows: 3, maxlength: 2_000, dir: "auto" });
  const [recall, confidence] = [shareSelect([0.8, 0.9, 0.95, 0.98, 0.99]), shareSelect([0.9, 0.95, 0.99])];
  const [marker, bound] = [h("select"), h("select", optionsOf(Object.entries(BOUNDS)))];
  const markerField = field("Which of the file's labels marks a find?", marker);
  markerField.hidden = true;

  function propose({ classes }) {
    const [names, earlier] = [classes.map(({ name }) => name), marker.value];
    fill(marker, option("", "Choose"), options(names)).value = names.includes(earlier) ? earlier : "";
    marker.required = names.length > 0;
    markerField.hidden = !marker.required;
  }

  function plan(preview) {
    const kind = name.value.trim();
    if (!kind || fold(kind) === fold(OTHER))
      throw new Error(`Give the kind a name. “${OTHER}” is for the rest.`);
    const find = {
      class: kind,
      recall: Number(recall.value),
      confidence: Number(confidence.value),
      bound: bound.value,
    };
    const labels = preview.classes.map(({ name }) => [name, name === marker.value ? kind : OTHER]);
    return {
      settings: { classes: [{ name: kind, description: description.value }, OTHER], find },
      labels: Object.fromEntries(labels),
    };
  }

  const element = h(
    "fieldset.stack",
    field("Name of the kind", name),
    field("Describe what you are looking for. The search starts from your words.", description),
    markerField,
    h("div.row", field("Share to find, at least", recall), field("How sure to be of that", confidence)),
    h("details", h("summary", "Advanced"), field("Judge when to stop by", bound)),
  );
  return { element, multiLabel: () => false, propose, plan };
}

function shareSelect(shares) {
  const select = h(
    "select",
    shares.map((share) => option(share, percent(share))),
  );
  select.value = 0.95;
  return select;
}
