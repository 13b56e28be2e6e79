// Names and descriptions of classes, with an empty row at the end for one more.

import { ask } from "../dialog.js";
import { fill, h } from "../dom.js";
import { fold } from "../format.js";

export function classRows() {
  const element = h("div.class-rows");
  let rows;

  /** Adds a row. `was` is the class's name before any editing, which its labels carry. */
  function add({ name: given, description: described, was = given } = {}) {
    const input = (text, value, rest) =>
      h("input", { value, dir: "auto", "aria-label": `${text} of class ${rows.length + 1}`, ...rest });
    const place = rows.length;
    const name = input("Name", given, {
      placeholder: "Class name",
      maxlength: 200,
      oninput: () => place === rows.length - 1 && add(),
      onkeydown: (event) => {
        if (event.key !== "Enter" || event.isComposing) return;
        event.preventDefault();
        rows[place + 1]?.name.focus();
      },
    });
    const description = input("Description", described, {
      placeholder: "Description",
      maxlength: 2_000,
    });
    rows.push({ was, name, description });
    element.append(name, description);
  }

  function set(given) {
    rows = [];
    fill(element);
    given.forEach(add);
    do add();
    while (rows.length < 2);
  }

  const named = () =>
    rows
      .map(({ was, name, description }) => ({ was, name: name.value.trim(), description: description.value }))
      .filter(({ name }) => name);

  function classes() {
    const [twice] =
      [...Map.groupBy(named(), ({ name }) => fold(name)).values()].find((same) => same.length > 1) ?? [];
    if (twice) throw new Error(`The class “${twice.name}” is named twice.`);
    return named().map(({ name, description }) => ({ name, description }));
  }

  /**
   * Asks the person to confirm the renamed classes, and returns their old names mapped to the new.
   * A class counts as renamed only if its name is in no row any more, and its own row has a new name.
   * So typing the names in another order changes no label.
   */
  async function renames() {
    const typed = new Set(classes().map(({ name }) => fold(name)));
    const known = new Set(rows.filter(({ was }) => was).map(({ was }) => fold(was)));
    const renamed = named().filter(({ was, name }) => was && !typed.has(fold(was)) && !known.has(fold(name)));
    const lost = rows.find(
      ({ was }) => was && !typed.has(fold(was)) && !renamed.some((row) => row.was === was),
    );
    if (lost) throw new Error(`The labels “${lost.was}” need a class. Type that name in a row.`);
    const list = renamed.map(({ was, name }) =>
      h("span.line", "“", h("bdi", was), "” becomes “", h("bdi", name), "”"),
    );
    if (renamed.length && !(await ask("Rename these labels?", list, { rename: "Rename" })))
      throw new Error("Nothing was changed.");
    return Object.fromEntries(renamed.map(({ was, name }) => [was, name]));
  }

  set([]);
  return { element, set, named, classes, renames };
}
