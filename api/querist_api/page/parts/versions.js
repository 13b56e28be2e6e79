// Saved versions of the model: saving, serving, comparing, downloading and deleting them.

import { call, download, get, post } from "../api.js";
import { ask } from "../dialog.js";
import { button, card, field, fill, h, table } from "../dom.js";
import { count, interval, labelText, number, percent, time } from "../format.js";
import { form, outcome } from "../forms.js";

const LATEST = "latest";
const title = (model) => (model === LATEST ? "the newest model" : `version ${model}`);

export function versionsCard(session) {
  const list = h("ul.entries");
  const { line, run } = outcome();
  const path = `${session.path}/models`;
  const act = (text, action, kind) => button(text, () => run(action), kind);

  function show({ models, serving }) {
    const row = (model, name, facts, more) =>
      h(
        "li.listed",
        h(
          "div",
          h("p.row", h("strong", name), model === serving && h("span.tag", "In use")),
          h("p.muted", facts),
        ),
        h(
          "div.row",
          model !== serving && [
            act("Use", () => serve(model)),
            act("Compare", () => compare(serving, model)),
          ],
          more,
        ),
      );
    const saved = ({ version, name, created, before, labels, quality: { accuracy } }) =>
      row(
        version,
        [`Version ${version}`, name && [": ", h("bdi", name)]],
        [
          before && `As it was before ${time(before)} · `,
          `Saved ${time(created)} · ${count(labels, "label")}`,
          accuracy && ` · accuracy ${percent(accuracy.estimate)} (${interval(accuracy)})`,
        ],
        [
          act("Download", () => fetchFile(version)),
          version !== serving && act("Delete", () => remove(version), "danger"),
        ],
      );
    fill(
      list,
      row(LATEST, "The newest model", "It changes with every label."),
      models.toReversed().map(saved),
    );
  }

  async function serve(model) {
    await session.refresh();
    await session.change({ serving: model });
    return `Predictions and downloads now come from ${title(model)}.`;
  }

  const compare = async (one, other) => comparison(await get(`${path}/${one}/compare/${other}`));
  const fetchFile = async (model) => `Downloaded ${await download(`${session.path}/model`, { model })}.`;

  async function remove(version) {
    if (!(await ask(`Delete ${title(version)}?`, "This cannot be undone.", { delete: "Delete it" })))
      return null;
    await call("DELETE", `${path}/${version}`);
    return `Deleted ${title(version)}.`;
  }

  const [name, before] = [
    h("input", { maxlength: 200, dir: "auto" }),
    h("input", { type: "datetime-local" }),
  ];
  async function save() {
    const { version } = await post(path, {
      name: name.value.trim() || null,
      before: before.value ? new Date(before.value) : null,
    });
    name.value = before.value = "";
    return `Saved as ${title(version)}.`;
  }

  session.follow(() => get(path), show);
  return card(
    "Versions",
    h(
      "p.muted",
      "The version in use gives the predictions and the downloads, whatever is labelled later. Labelling always goes on with the newest model.",
    ),
    list,
    line,
    form(
      "form.row",
      save,
      field("Name (optional)", name),
      field("As it was before (optional)", before),
      h("button.primary", "Save a version"),
    ),
  );
}

function comparison({ documents, differ, audits, models: [one, other], changes }) {
  const row = ({ labels: [from, to], documents }) => [
    labelText(from),
    h("bdi", labelText(to)),
    number(documents),
  ];
  return h(
    "div.stack",
    h(
      "p",
      `They differ on ${percent(differ)} of ${count(documents, "document")}. `,
      audits > 0 &&
        `On the same ${count(audits, "random document")}, ${title(one.model)} gets ${one.right} right, and ${title(other.model)} gets ${other.right}.`,
    ),
    changes.length > 0 &&
      table([`By ${title(one.model)}`, `By ${title(other.model)}`, "Documents"], changes.map(row)),
  );
}
