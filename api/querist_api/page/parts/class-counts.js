// How many documents each class has, as bars with their 95% intervals.

import { h } from "../dom.js";
import { count, number } from "../format.js";

/** Gives nothing until the classes' shares can be estimated. `documents` is the pool's size. */
export function countChart({ classes }, documents) {
  const known = classes.filter(({ prevalence, intervals }) => prevalence !== null && intervals);
  if (!known.length) return false;
  const widest = Math.max(...known.map(({ intervals }) => intervals.prevalence.high)) || 1;

  function row({ name, prevalence, intervals }) {
    const { low, high } = intervals.prevalence;
    const bar = h("div.count-bar", { "aria-hidden": "true" });
    for (const [property, share] of Object.entries({ low, estimate: prevalence, high }))
      bar.style.setProperty(`--${property}`, `${(100 * share) / widest}%`);
    const range = `${number(Math.floor(low * documents + 1e-6))} to ${number(Math.ceil(high * documents - 1e-6))}`;
    const figure = h("span", number(Math.round(prevalence * documents)), " ", h("small.muted", range));
    return h("li", h("bdi", name), bar, figure);
  }

  const largestFirst = known.toSorted((one, other) => other.prevalence - one.prevalence);
  return [
    h("div.scrolls", { tabindex: "0" }, h("ul.counts", largestFirst.map(row))),
    h("p.muted", `Estimated among ${count(documents, "document")}. The lines are 95% intervals.`),
  ];
}
