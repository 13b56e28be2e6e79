// Numbers and labels as words.

export const number = (value) => value.toLocaleString("en");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (share) => ((share ?? null) === null ? "–" : `${Math.round(100 * share)}%`);
export const interval = ({ low, high }) => `${percent(low)} to ${percent(high)}`;
export const day = (moment) =>
  new Date(moment).toLocaleDateString("en-GB", { day: "numeric", month: "short" });
export const time = (moment) =>
  new Date(moment).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });

/** The classes of a label, which is a name, a list of names or null. */
export const classesOf = (label) => [label ?? []].flat();
export const labelText = (label) => classesOf(label).join(", ") || "no class";

/** A value of a document's metadata, which may be a list or an object. */
export function valueText(value) {
  if (value === null || typeof value !== "object") return String(value ?? "");
  const named = ([name, inner]) => (Array.isArray(value) ? "" : `${name}: `) + valueText(inner);
  return Object.entries(value).map(named).join(", ");
}

/** A name without case or outer spaces, to compare names much as the service does. */
export const fold = (name) => name.normalize("NFKC").trim().toLowerCase();

/** A message of the service, without the sentences that quote code: those are for programmers. */
export function plain(message) {
  const sentences = message.split(/(?<=[.?])\s+(?=[A-Z`])/).filter((sentence) => !sentence.includes("`"));
  const kept = sentences.join(" ") || message.replaceAll("`", "");
  return kept.replace(/^[a-z]/, (first) => first.toUpperCase());
}

const STAGES = {
  downloading: "Fetching the language model",
  encoding: "Reading the texts",
  fitting: "Learning the vocabulary",
  transforming: "Indexing the texts",
};
/** What a session that is not ready is doing. */
export const stageName = (stage) => STAGES[stage] ?? "Preparing";
