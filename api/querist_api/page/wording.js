// Numbers and labels as words.

export const number = (value) => value.toLocaleString("en");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (share) => (share === null ? "–" : `${Math.round(100 * share)}%`);
export const interval = ({ low, high }) => `${percent(low)} to ${percent(high)}`;

/** The classes of a label, which is a name, a list of names or null. */
export const classesOf = (label) => [label ?? []].flat();
export const labelText = (label) => classesOf(label).join(", ") || "no class";

/** Near enough to how the service compares names. */
export const fold = (name) => name.normalize("NFKC").trim().toLowerCase();
