"""A paper's records. The one that is screened is the stored document, and holds the others."""

from collections.abc import Iterable, Sequence
from typing import Any

Stored = dict[str, Any]  # a record: id, text, metadata, vector, and perhaps placement, arrived and apart
_OF_THE_PAPER = "duplicates", "maybe"  # the other records, and the ids of documents that may be the same


def records_in(document: Stored) -> list[Stored]:
    """The document itself, then its duplicates."""
    return [document, *document.get("duplicates", ())]


def record_named(document: Stored, id: str) -> Stored | None:
    return next((record for record in records_in(document) if record["id"] == id), None)


def paper_of(records: Sequence[Stored], maybe: Iterable[str] = ()) -> Stored:
    """The document that stands for these records, of which the first is screened."""
    first, *others = ({k: v for k, v in each.items() if k not in _OF_THE_PAPER} for each in records)
    ids = {record["id"] for record in records}
    lists = others, [id for id in dict.fromkeys(maybe) if id not in ids]
    return first | {name: listed for name, listed in zip(_OF_THE_PAPER, lists, strict=True) if listed}


def is_raised(document: Stored, other: Stored) -> bool:
    """Whether the document is marked as perhaps the other's paper, or a person has said that it is not."""
    marked = {
        *document.get("maybe", ()),
        *(id for each in records_in(document) for id in each.get("apart", ())),
    }
    return any(record["id"] in marked for record in records_in(other))


def rows_in(record: Stored) -> int:
    """How many rows of its file the record stands for."""
    return len((record.get("placement") or {}).get("rows", ())) or 1


def lines_of(document: Stored) -> int:
    """How many rows of the table get the document's label."""
    return sum(map(rows_in, records_in(document)))
