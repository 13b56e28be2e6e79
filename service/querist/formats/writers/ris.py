"""The writer of RIS, for reference managers.

A field that RIS has no tag for becomes a note. The decision is a keyword, which Zotero and EndNote can
filter by, and Querist's columns are notes too.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from querist.formats.columns import USUAL_NAMES, plain
from querist.formats.records import Record
from querist.formats.references import names
from querist.formats.references.standard import COLUMNS, StandardFields, authors_in
from querist.formats.writers.base import Rows, Types, Writer, as_string
from querist.sessions.documents import names_in

Line = tuple[str, str]  # a tag and its value

_OWN = "querist_"
_COLUMNS_OF = {  # other formats' names for each tag
    "TI": [name for group in USUAL_NAMES["title"] for name in group],
    "AB": [name for group in USUAL_NAMES["text"] for name in group],
    **{"DO": COLUMNS["doi"], "PY": COLUMNS["year"], "AU": COLUMNS["authors"], "T2": COLUMNS["journal"]},
    **{"KW": COLUMNS["keywords"], "VL": ["volume", "journalvolume"], "IS": ["issue", "journalissue"]},
    **{
        "SP": ["pages", "pagestart", "startpage", "beginningpage"],
        "EP": ["pageend", "endpage", "endingpage"],
    },
    **{"SN": ["issn", "isbn"], "UR": ["url", "link"], "PB": ["publisher"], "LA": ["language"]},
    **{"A2": ["editor", "editors"], "N1": ["notes"], "ID": ["id", "citationkey"]},
}
_TAG_OF = {name: tag for tag, columns in _COLUMNS_OF.items() for name in columns}
_PEOPLE, _LISTS = {"AU", "A1", "A2", "A3", "A4"}, {"KW", "UR"}
_TYPE_COLUMNS = "typeofreference", "entrytype", "type", "itemtype", "documenttype", "contenttype"
_TYPES = {  # by a word in another format's name for it
    **{"chapter|section|incollection|inbook": "CHAP", "conference|proceedings": "CONF", "thesis": "THES"},
    **{"article|journal": "JOUR", "book": "BOOK", "report": "RPRT"},
}


class Ris(Writer):
    media_type, suffix = "application/x-research-info-systems; charset=utf-8", ".ris"

    def __init__(self, columns: Sequence[str], types: Types) -> None:
        from rispy.config import TYPE_OF_REFERENCE_MAPPING

        super().__init__(columns, types)
        self._type_codes = TYPE_OF_REFERENCE_MAPPING.keys()
        self._ris_tags = {name: tag for tag, name in names.ris().items()}
        self._ris_tags |= {"reference_id": "ID", "reference_label": "LB"}
        self._standard = StandardFields(columns)
        self._plain = {name: plain(name) for name in columns}

    def write(self, rows: Rows) -> bytes:
        references = []
        for row in rows:
            cells = {
                name: cell for name, cell in zip(self.columns, row, strict=True) if cell not in (None, "")
            }
            own = {name.removeprefix(_OWN): cells.pop(name) for name in list(cells) if name.startswith(_OWN)}
            fields = list(self._fields(cells))
            lines = [("TY", self._type(cells, fields)), *fields, *_decision(own), ("ER", "")]
            references.append("".join(f"{tag}  - {' '.join(value.split())}\r\n" for tag, value in lines))
        return "".join(each + "\r\n" for each in references).encode()

    def _fields(self, cells: Record) -> Iterator[Line]:
        """Fields that came from RIS keep their tags. Each other tag goes to the first column that fits."""
        from_ris, standard = "type_of_reference" in cells, self._standard.missing_from(cells)
        if not from_ris and names.is_web_of_science(cells):
            cells = {names.web_of_science(name) if len(name) == 2 else name: cells[name] for name in cells}
        taken = {"TY"}
        for name, cell in cells.items():
            tag = self._ris_tags.get(name) or _TAG_OF.get(self._plain.get(name) or plain(name))
            if from_ris and not tag and re.fullmatch("[A-Z][A-Z0-9]", name) and name != "ER":
                tag = name
            text = _text(cell)
            if tag and (tag not in taken or tag in ("KW", "UR", "N1")):
                taken.add(tag)
                yield from ((tag, value) for value in _values(tag, text, from_ris))
            elif tag != "TY":
                yield "N1", f"{name}: {text}"
        for field, tag in (("doi", "DO"), ("year", "PY")) if not from_ris else ():
            if tag not in taken and field in standard:
                yield tag, standard[field]

    def _type(self, cells: Record, fields: list[Line]) -> str:
        for name, cell in cells.items():
            if self._plain[name] in _TYPE_COLUMNS:
                if str(cell) in self._type_codes:
                    return str(cell)
                for words, code in _TYPES.items():
                    if re.search(words, str(cell).lower()):
                        return code
        return "JOUR" if any(tag == "T2" for tag, _ in fields) else "GEN"


def _values(tag: str, text: str, from_ris: bool) -> list[str]:
    """A tag is repeated for each author, keyword, link and note."""
    if tag in _PEOPLE and not from_ris:
        return authors_in(text)
    if tag in _PEOPLE or tag in _LISTS:
        return text.split("; ")
    return text.split("\n") if from_ris and tag not in ("TI", "AB") else [text]


def _decision(own: dict[str, Any]) -> Iterator[Line]:
    """Only a label that people or an import gave is a decision. The model's is marked as such."""
    if screening := own.get("screening"):
        keywords = ["included" if screening == "found" else screening]
    else:
        guessed = own.get("source") not in ("person", "import")
        keywords = [f"{name} (predicted)" if guessed else name for name in names_in(own.get("label"))]
    for keyword in keywords:
        yield "KW", names.OWN_PREFIX + keyword
    notes = own.pop("notes", None)
    if own:
        yield "N1", names.OWN_PREFIX + ", ".join(f"{name} {_text(cell)}" for name, cell in own.items())
    if notes:
        yield "N1", f"{names.OWN_PREFIX}notes: {_text(notes)}"


def _text(cell: Any) -> str:
    return "; ".join(map(as_string, cell)) if isinstance(cell, list) else as_string(cell)
