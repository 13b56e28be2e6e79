"""The fields that every reference has under the same names, whatever its file calls them."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from querist.formats.columns import USUAL_NAMES, plain
from querist.formats.records import Record
from querist.formats.references import names

# For each field, the columns that hold it, best first
COLUMNS = {
    "doi": ("doi", "itemdoi", "digitalobjectidentifier", "do"),
    "pmid": ("pmid", "pubmedid", "medlinepmid"),
    "year": ("year", "publicationyear", "yearofpublication", "pubyear", "publishedyear", "yr"),
    "authors": (
        *("authors", "author", "firstauthors", "authornames", "authorfullnames", "authorfullname"),
        *("author(s)", "author/s"),
    ),
    "journal": (
        *("journal", "journalname", "secondarytitle", "alternatetitle3", "sourcetitle", "publicationtitle"),
        *("publicationname", "journal/book", "journaltitle", "alternatetitle2", "booktitle"),
        *("containertitle", "endnotefulltitle", "alternatetitle1"),
    ),
    "keywords": ("keywords", "authorkeywords", "keyword", "manualtags", "indexkeywords", "meshterms"),
}
_DOI, _YEAR = r"(10\.[0-9]{4,9}/\S*[^\s.,;])", r"\b((?:1[5-9]|20)[0-9]{2})(?:[01][0-9][0-3][0-9])?\b"
_LINKS = "url", "urls", "link", "doilink", "l3", "fileattachments2", "articleids"
_PATTERNS = {"doi": _DOI, "pmid": r"\b([0-9]{1,9})\b", "year": _YEAR}  # the part of the cell that counts
# Columns that may mention a field among other things, and how
_MENTIONS = {
    "doi": (
        (_LINKS, rf"doi\.org/{_DOI}"),
        (("articleids", "pubmedlid"), rf"{_DOI} \[doi\]"),
        (("typeofwork", "notes", "extra"), rf"(?im)^(?:doi: ?)?{_DOI}$"),
    ),
    "pmid": (
        (_LINKS, r"(?:pubmed\.ncbi\.nlm\.nih\.gov|/pubmed)/([0-9]+)"),
        (("accessionnumber",), r"(?:PUBMED|MEDLINE|PMID):? ?([0-9]+)"),
        (("notes", "extra"), r"(?im)^(?:pmid|pubmed.?id): ?([0-9]+)$"),
    ),
    "year": ((("date", "publicationdate", "earlyaccessdate", "issued", "source"), _YEAR),),
}
_DATABASES = "name_of_database", "database_provider", "ovid_DB", "DB"
_TITLES = set(USUAL_NAMES["title"][0])
_SIGNS = {"abstract", "abstractnote", *COLUMNS["doi"], *COLUMNS["pmid"]}


def lists_references(columns: Collection[str]) -> bool:
    """Whether a table has a title, and an abstract, a DOI or a PubMed id."""
    plains = set(map(plain, columns))
    return names.is_web_of_science(columns) or bool(plains & _TITLES and plains & _SIGNS)


class StandardFields:
    """Finds the fields of `COLUMNS` in the records of one file."""

    def __init__(self, columns: Collection[str]) -> None:
        tags = names.is_web_of_science(columns)
        named: dict[str, list[str]] = {}
        for column in columns:
            named.setdefault(plain(column), []).append(column)
            if tags and len(column) == 2:
                named.setdefault(plain(names.web_of_science(column)), []).append(column)

        def sources(field: str) -> Iterator[tuple[str, re.Pattern[str] | None]]:
            for wanted, pattern in ((COLUMNS[field], _PATTERNS.get(field)), *_MENTIONS.get(field, ())):
                for name in wanted:
                    yield from (
                        (each, re.compile(pattern) if pattern else None) for each in named.get(name, ())
                    )

        self._sources = {field: list(sources(field)) for field in COLUMNS}

    def missing_from(self, record: Record) -> dict[str, str]:
        """Those that the record has only under another name."""
        found = {}
        for field, sources in self._sources.items():
            if record.get(field) not in (None, ""):
                continue
            for column, pattern in sources:
                if (cell := record.get(column)) and (value := _value(field, cell, pattern)):
                    found[field] = value
                    break
        if "pmid" not in found and not record.get("pmid") and (pmid := _pubmed_accession(record)):
            found["pmid"] = pmid
        return found


def _value(field: str, cell: Any, pattern: re.Pattern[str] | None) -> str | None:
    text = "; ".join(map(_spelt, cell)) if isinstance(cell, list) else str(cell).strip()
    if pattern:
        return found[1] if (found := pattern.search(text)) else None
    return "; ".join(authors_in(text)) if field == "authors" else text


def _spelt(item: Any) -> str:
    """In JSON, an author may be an object with the parts of the name."""
    parts = map(item.get, ("family", "given", "literal", "name")) if isinstance(item, dict) else ()
    return ", ".join(str(part) for part in parts if part) or str(item)


def authors_in(cell: str) -> list[str]:
    """The names in `Ash, J; Elm, K`, in `Ash, J and Elm, K` or in `Ash J., Elm K.`."""
    if ";" in cell or " and " in cell:
        return [name.strip() for name in cell.split(";" if ";" in cell else " and ") if name.strip()]
    parts = cell.split(", ")
    return parts if all(re.search(r"\w [A-Z][A-Z.-]*$", part) for part in parts) else [cell]


def _pubmed_accession(record: Record) -> str | None:
    """The number that PubMed or MEDLINE gives a record is its PubMed id."""
    number = str(record.get("accession_number") or record.get("ovid_UI") or record.get("UI") or "")
    database = " ".join(str(record.get(name)) for name in _DATABASES)
    return number if number.isdigit() and re.search(r"(?i)pubmed|medline|\bNLM\b", database) else None
