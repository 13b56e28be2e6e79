// One group in a list: whether it becomes a class, under which name, and what is in it.

import { get } from "../api.js";
import { button, check, checkbox, fill, h, passage } from "../dom.js";
import { count } from "../format.js";
import { outcome } from "../forms.js";

const [FIRST, PAGE] = [3, 10]; // examples that are shown at first, and that each click adds

/** `value()` gives the class that the group becomes, or null if it is dropped. */
export function groupRow(session, group, place, ticked) {
  const kept = checkbox(ticked);
  const name = h("input", {
    value: group.name,
    dir: "auto",
    maxlength: 200,
    "aria-label": `Name of group ${place + 1}`,
    oninput: () => (kept.checked = true),
  });
  const [examples, shown] = [h("ul.examples"), new Set()];
  const { line, run } = outcome("Looking…");
  const more = button("More examples", () => run(loadMore), "link");
  let after = 0;

  function show(documents) {
    const remark = ([who, note]) => h("p.remark", h("bdi.muted", who), ": ", h("bdi", note));
    for (const { id, text, notes } of documents.filter((each) => !shown.has(each.id))) {
      examples.append(h("li", passage(text || id), Object.entries(notes).map(remark)));
      shown.add(id);
    }
    more.hidden = after === null || shown.size >= group.size;
  }

  async function loadMore() {
    const page = await get(`${session.path}/documents`, { group: group.id, after, limit: PAGE });
    after = page.next;
    show(page.documents);
  }

  function value() {
    if (!kept.checked) return null;
    if (!name.value.trim()) throw new Error(`Group ${place + 1} needs a name.`);
    const description = name.value === group.name ? group.description : "";
    return { name: name.value.trim(), description, groups: [group.id] };
  }

  show(group.examples.slice(0, FIRST));
  const about = fill(
    h("div.stack.about"),
    name,
    check(`Keep group ${place + 1}, of ${count(group.size, "document")}`, kept),
    group.description && h("p", { dir: "auto" }, group.description),
    h("p.muted", { dir: "auto" }, group.terms.join(", ")),
  );
  return { element: h("li.entry.group", about, h("div.stack", examples, h("div.row", more, line))), value };
}
