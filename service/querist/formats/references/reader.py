"""Telling the kinds of reference file apart, and reading them into records."""

import re
from collections.abc import Callable, Iterator

from querist.errors import Invalid
from querist.formats.options import ReadOptions
from querist.formats.records import Record, Records, limited, of_objects
from querist.formats.references import bibtex, pubmed_text, tagged, xml
from querist.formats.references.names import LISTS, OWN_PREFIX, Fields

Parser = Callable[[str], Iterator[Fields]]

_SEARCHED = 50_000  # bytes at the start of a file in which its first reference must begin
_SIGNS: list[tuple[str, Parser]] = [
    (r"\A\s*<(?s:.*?)(?<=<)(records|PubmedArticle(Set)?|PubmedBookArticle)[\s>]", xml.parse),
    (r"^[ \t]*TY[ \t]{1,3}-(?s:.*?)^[ \t]*[A-Z][A-Z0-9][ \t]{1,3}-", tagged.ris),
    (r"\A\s*FN .*\s+VR |^PT [A-Z] *\n[A-Z][A-Z0-9] ", tagged.web_of_science),
    (r"^PMID- ?[0-9]+ *$|^OWN - \w+\s+[A-Z]{2,4} *- ", tagged.pubmed),
    (r"^%0 \w.*\s+%\S ", tagged.endnote),
    (r"^<[0-9]+\.? ?> *\n+([A-Z]{2} +- |[A-Z].*\n +\S)", tagged.ovid),
    (r"^[ \t]*@[A-Za-z]+ ?\{[^\n,=]*(,\s*[\w-]+)?\s*=", bibtex.parse),
    (r"\A\s*1: (?s:.*?)\sPMID:\s+[0-9]+[.;]", pubmed_text.refuse_summary),
    (r"\A\s*+(?>1\. |.*\. [12][0-9]{3}\b)(?s:.*?)\n\n((DOI|PMCID): .*\n)*PMID: [0-9]+", pubmed_text.parse),
]
_BIBTEX_PREAMBLE = 300  # characters outside comments; after more, an entry is only cited by some text
_OPEN_CELL = re.compile(r'(?:\A|[\n,;\t|])"(?:[^"]|"")*+\Z')
_RETYPED_TAG = re.compile(r"(?m)^([A-Z][A-Z0-9]{1,3} {1,2})[–—]")  # a word processor has changed the hyphen
# The field that takes the place of a missing title or abstract
_SUBSTITUTES = {
    "title": (
        *("primary_title", "document_title", "CT", "book_title", "BT"),
        *("translated_title", "pubmed_TT", "short_title"),
    ),
    "abstract": ("notes_abstract", "pubmed_OAB"),
}
# Fields whose names would give them a role in a table, so they get a prefix
_RESERVED = {"id", "label", "text", "category", "categories", "split", "role", "metadata"}


def read_references(data: bytes, options: ReadOptions, declared: bool = False) -> Records | None:
    """None if the file is of no such kind. `declared` says that its name is that of a file of references."""
    parse = _parser_for(_tidied(data[:_SEARCHED].decode(errors="ignore")), declared)
    if parse is None:
        return None
    records = of_objects(limited(enumerate(map(_record, parse(_tidied(data.decode()))), 1), options))
    if f"KW  - {OWN_PREFIX}".encode() in data:
        records.notes.append("The decisions that Querist wrote into the file were not read as labels.")
    if not {"title", "abstract"} & set(records.columns):
        raise Invalid("none of the references has a title or an abstract; export them with those fields")
    records.text = ["title", "abstract"]
    records.columns = list(dict.fromkeys(records.text + records.columns))
    records.cells = records.references = True
    return records


def _tidied(text: str) -> str:
    """Joined exports have byte-order marks in the middle, and pasted ones no-break spaces and dashes."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", "").replace("\xa0", " ")
    return _RETYPED_TAG.sub(r"\1-", text)


def _parser_for(start: str, declared: bool) -> Parser | None:
    for sign, parse in _SIGNS:
        if not (found := re.search(sign, start, re.MULTILINE)) or _in_a_cell(
            before := start[: found.start()]
        ):
            continue
        if (
            declared
            or parse is not bibtex.parse
            or len(re.sub("(?m)^[%@].*", "", before)) <= _BIBTEX_PREAMBLE
        ):
            return parse
    return None


def _in_a_cell(before: str) -> bool:
    """Whether what follows stands in a quoted cell of a table, which may cite a reference."""
    return before.count('"') % 2 == 1 and bool(_OPEN_CELL.search(before))


def _record(fields: Fields) -> Record:
    """One string for each field that has a value. The decisions that Querist wrote are left out."""
    filled = {}
    for name, values in fields.items():
        tidy = (" ".join(each.split()) for each in values)
        if kept := [
            each
            for each in tidy
            if each and not (name in ("keywords", "notes") and each.startswith(OWN_PREFIX))
        ]:
            filled[name] = kept
    for name, substitutes in _SUBSTITUTES.items():
        if name not in filled and (other := next(filter(filled.__contains__, substitutes), None)):
            filled[name] = filled.pop(other)
    return {
        f"reference_{name}" if name in _RESERVED else name: _joiner(name).join(values)
        for name, values in filled.items()
    }


def _joiner(name: str) -> str:
    return " " if name in _SUBSTITUTES else "; " if name in LISTS else "\n"
