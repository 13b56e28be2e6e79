// Names and descriptions of classes, with an empty row at the end for one more.

import { fill, h } from "../dom.js";

export function classRows(classes = []) {
  const element = h("div.class-rows");
  let rows;

  function add({ name: was, description: described } = {}) {
    const input = (text, value, rest) =>
      h("input", { value, dir: "auto", "aria-label": `${text} of class ${rows.length + 1}`, ...rest });
    const place = rows.length;
    const name = input("Name", was, {
      placeholder: "Class name",
      maxlength: 200,
      oninput: () => place === rows.length - 1 && add(),
      onkeydown: (event) => {
        if (event.key !== "Enter" || event.isComposing) return;
        event.preventDefault();
        rows[place + 1]?.name.focus();
      },
    });
    const description = input("Description", described, { placeholder: "Description (optional)" });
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

  set(classes);
  const named = () => rows.filter(({ name }) => name.value.trim());
  return {
    element,
    set,
    classes: () =>
      named().map((row) => ({ name: row.name.value.trim(), description: row.description.value })),
    /** Old names to new. */
    renamed: () =>
      Object.fromEntries(
        named()
          .filter(({ was, name }) => was && was !== name.value)
          .map(({ was, name }) => [was, name.value]),
      ),
  };
}
