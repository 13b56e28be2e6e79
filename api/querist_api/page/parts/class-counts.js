// How many of the table's rows each class has, as bars with their 95% intervals.

import { h } from "../dom.js";
import { count, number } from "../format.js";

/** Gives nothing until the counts can be estimated. */
export function countChart({ classes, table }) {
  const known = classes.filter(({ rows }) => rows);
  if (!known.length) return false;
  const widest = Math.max(1, ...known.map(({ rows }) => rows.high));

  function row({ name, rows }) {
    const bar = h("div.count-bar", { "aria-hidden": "true" });
    for (const [part, value] of Object.entries(rows))
      bar.style.setProperty(`--${part}`, `${(100 * value) / widest}%`);
    const range = h("small.muted", `(${number(rows.low)} to ${number(rows.high)})`);
    return h("li", h("bdi", name), bar, h("span", number(rows.estimate), " ", range));
  }

  const largestFirst = known.toSorted((one, other) => other.rows.estimate - one.rows.estimate);
  return [
    h("div.scrolls", { tabindex: "0" }, h("ul.counts", largestFirst.map(row))),
    h("p.muted", `Estimated among ${count(table.rows, "row")}. The lines are 95% intervals.`),
  ];
}
