// A reference as screeners know it: its title, then its authors, year and journal, and a link to its DOI.

import { h, paragraphs } from "../dom.js";
import { valueText } from "../format.js";

const CITED = ["authors", "year", "journal", "doi"];
const SHOWN_AUTHORS = 3;
const LONGEST_TITLE = 400; // characters: a longer first paragraph is an abstract without a title

/** Returns the document's `text` as elements, and the `metadata` that those do not show. */
export function asReference(text, metadata) {
  const { authors, year, journal, doi } = metadata;
  const name = valueText(doi).match(/10\.\d{4,9}\/\S+/)?.[0];
  if (!name && !(authors && year)) return { text: paragraphs(text), metadata };
  const [, title, abstract] = text.match(/^([^]*?)(?:\n\s*\n([^]*))?$/);
  const titled = title.length <= LONGEST_TITLE;
  const parts = [authorsText(authors), valueText(year).replace(/^(\d{4})\/.*/, "$1"), valueText(journal)];
  const citation = h(
    "p.citation",
    parts.filter(Boolean).map((part) => h("bdi", part)),
    name && doiLink(name),
  );
  const uncited = ([field]) => !CITED.includes(field) || (field === "doi" && !name);
  return {
    text: [titled && h("h2.title", h("bdi", title)), citation, paragraphs(titled ? (abstract ?? "") : text)],
    metadata: Object.fromEntries(Object.entries(metadata).filter(uncited)),
  };
}

function authorsText(authors) {
  const names = Array.isArray(authors) ? authors.map(valueText) : valueText(authors).split("; ");
  return names.slice(0, SHOWN_AUTHORS).join("; ") + (names.length > SHOWN_AUTHORS ? " et al." : "");
}

/** The link always leads to doi.org, whatever address the file gave. */
function doiLink(name) {
  const path = name.toWellFormed().split("/").map(encodeURIComponent).join("/");
  return h("a", { href: `https://doi.org/${path}`, target: "_blank", rel: "noreferrer" }, `doi:${name}`);
}
