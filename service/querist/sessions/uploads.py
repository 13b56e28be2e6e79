"""The checks on an upload's documents, which the client runs before it sends any, and the service too."""

import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson

from querist.errors import Conflict, Invalid
from querist.sessions.documents import (
    Document,
    Label,
    Layout,
    Placement,
    SparseVector,
    Vector,
    digest,
    names_in,
)
from querist.sessions.settings import fold

MOST_VOTES = 10  # that one upload casts on a document; more repeats than these only decide the majority
Names = tuple[str, ...]  # of a label's classes, folded and sorted


class Entry(NamedTuple):
    """One document of an upload, with its repeats."""

    row: int  # where it first stands
    id: str
    own_id: bool  # False if the id is a hash of the content
    role: str | None  # None if the upload does not say
    stored: bytes  # JSON
    checksum: int | None  # of the text; None if the row only labels a document that is there already
    labels: list[Names]  # several if its repeats disagree
    rows: int


@dataclass
class Checked:
    """An upload in which nothing is wrong, unless with what the session holds."""

    entries: list[Entry]
    vectors: str  # their kind; empty for texts
    place: str  # a template that names a row in a message
    layout: Layout | None = None
    empty: int = 0
    notes: list[str] = field(default_factory=list)


@dataclass(slots=True)
class _Repeats:
    row: int
    document: Document
    placement: Placement | None
    labels: list[Names] = field(default_factory=list)
    rows: int = 0


def check(
    rows: Iterable[tuple[int, Document, Placement | None]],
    classes: Sequence[str],
    multi_label: bool,
    vectors: bool,
    place: str = "row {}",
) -> Checked:
    """Joins the rows that repeat a document. Raises at the first row that is wrong."""
    known, spelt = set(map(fold, classes)), dict[Any, Names]()
    found: dict[str, _Repeats] = {}
    first: tuple[int, str] | None = None
    for row, document, placement in rows:
        id = document.id or digest(document.content())
        if not (repeats := found.get(id)):
            repeats = found[id] = _Repeats(row, document, placement and Placement(**placement))
        try:
            if has_content(document):
                first = first or (row, vector_kind(document.vector))
                _check_vector(document, vectors, first[1], place.format(first[0]))
            if (label := document.label) is not None:
                key = label if isinstance(label, str) else tuple(label)
                if key not in spelt:
                    spelt[key] = _checked_label(label, known, classes, multi_label)
                repeats.labels.append(spelt[key])
        except Invalid as error:
            raise Invalid(f"{place.format(row)}: {error}") from None
        if repeats.rows and not _join(repeats, document, placement):
            raise Conflict(
                f"{place.format(row)}: the id {id!r} is also in {place.format(repeats.row)}, with other "
                "content. Make the ids unique, or use no id column."
            )
        repeats.rows += 1
    checked = Checked([_entry(*each) for each in found.items()], first[1] if first else "", place)
    if any(len(entry.labels) > 1 for entry in checked.entries):
        checked.notes.append(
            "Some rows repeat a document with another label. The commonest label counts, and review lists "
            "the disagreement."
        )
    return checked


def has_content(document: Document) -> bool:
    return bool(document.text) or document.vector is not None or document.id is None


def comparable(text: str) -> str:
    """Without what changes when another program saves a table: the kind of line break, and outer spaces."""
    return text.replace("\r\n", "\n").strip()


def text_checksum(text: str) -> int:
    return zlib.crc32(comparable(text).encode())


def vector_kind(vector: Vector | None) -> str:
    if vector is None:
        return ""
    return "sparse" if isinstance(vector, SparseVector) else f"of length {len(vector)}"


def stored_form(id: str, document: Document, placement: Placement | None) -> bytes:
    vector = document.vector.model_dump() if isinstance(document.vector, SparseVector) else document.vector
    stored = {"id": id, "text": document.text, "metadata": document.metadata or {}, "vector": vector}
    # orjson's own result keeps its whole buffer, of 1 KB or more
    return bytes(memoryview(orjson.dumps(stored | {"placement": placement} if placement else stored)))


def _check_vector(document: Document, vectors: bool, kind: str, first: str) -> None:
    if document.vector is not None and not vectors:
        raise Invalid('it has a vector, which only a session with features "vectors" uses.')
    if document.vector is None and vectors:
        raise Invalid('it has no vector, which a session with features "vectors" needs.')
    if vector_kind(document.vector) != kind:
        raise Invalid(f"its vector is {vector_kind(document.vector)}, but that of {first} is {kind}.")


def _checked_label(label: Label, known: set[str], classes: Sequence[str], multi_label: bool) -> Names:
    names = names_in(label)
    if len(names) != 1 and not multi_label:
        raise Invalid(f"{names!s:.200} is not one class; lists need a multi-label session.")
    if unknown := [name for name in names if fold(name) not in known]:
        listed = ", ".join(map(repr, classes[:20])) + (", ..." if len(classes) > 20 else "")
        raise Invalid(
            f"the label {unknown[0][:200]!r} is not one of the classes {listed}. "
            "Correct it, add the class to the session, or ignore the labels."
        )
    return tuple(sorted(set(map(fold, names))))


def _join(repeats: _Repeats, document: Document, placement: Placement | None) -> bool:
    """Adds a row to those of the same id, unless it is another document. A file's may differ in metadata."""
    first = repeats.document
    if (first.text, first.vector, first.role) != (document.text, document.vector, document.role):
        return False
    old, new = first.metadata or {}, document.metadata or {}
    if not (repeats.placement and placement):
        return old == new
    differing = {name: new.get(name) for name in old | new if old.get(name) != new.get(name)}
    if repeats.rows == 1:
        repeats.placement["rows"] = dict(repeats.placement["rows"])
    repeats.placement["rows"] |= {at: differing | cells for at, cells in placement["rows"].items()}
    return True


def _entry(id: str, repeats: _Repeats) -> Entry:
    document, labels = repeats.document, repeats.labels
    if len(set(labels)) == 1:
        labels = labels[:1]
    elif len(labels) > MOST_VOTES:
        commonest = [label for label, _ in Counter(labels).most_common(MOST_VOTES - 1)]
        labels = [commonest[0], *reversed(commonest)]
    return Entry(
        repeats.row,
        id,
        document.id is not None,
        document.role if "role" in document.model_fields_set else None,
        stored_form(id, document, repeats.placement),
        text_checksum(document.text) if has_content(document) else None,
        labels,
        repeats.rows,
    )
