"""The checks on an upload's documents, which the client runs before it sends any, and the service too."""

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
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
from querist.sessions.markup import plain_text
from querist.sessions.settings import fold

MOST_VOTES = 10  # that one upload casts on a document; more repeats than these only decide the majority
Names = tuple[str, ...]  # of a label's classes, folded and sorted
Placed = tuple[int, Document, Placement | None]  # with its row, as the user counts


class Entry(NamedTuple):
    """One document of an upload, with its repeats."""

    row: int  # where it first stands
    id: str
    own_id: bool  # False if the id is a hash of the content
    role: str | None  # None if the upload does not say
    stored: bytes  # JSON
    checksum: int | None  # of the text; None if the row only labels a document that is there already
    labels: Sequence[Names]  # several if its repeats disagree
    rows: int = 1
    confidence: float | None = None  # in its label, if it has just one

    def fits(self, row: int) -> bool:
        """Whether the document in that row has the role that the upload gives this one."""
        return self.role is None or (self.role == "test") == (row < 0)


@dataclass
class Checked:
    """An upload in which nothing is wrong, unless with what the session holds."""

    entries: list[Entry]
    vectors: str  # their kind; empty for texts
    place: str  # a template that names a row in a message
    layout: Layout | None = None
    empty: int = 0
    notes: list[str] = field(default_factory=list)
    blanks: dict[str, dict[str, Any]] = field(default_factory=dict)  # a file's rows without text, by key
    name: str = ""  # of the file

    @cached_property
    def file(self) -> str:
        """The file's checksum; empty for JSON."""
        records = chain((orjson.loads(entry.stored) for entry in self.entries), self.blanks.values())
        return str(next(records, {}).get("placement", {}).get("file", ""))


@dataclass(slots=True)
class _Repeats:
    """A document that several rows stand for."""

    stored: dict[str, Any]
    labels: list[Names]
    confidence: float | None  # the latest that a row gave
    rows: int = 1


def check(
    rows: Iterable[Placed],
    classes: Sequence[str] | None,
    multi_label: bool,
    vectors: bool,
    place: str = "row {}",
) -> Checked:
    """Joins the rows that repeat a document. Raises at the first wrong row. With no classes, any will do."""
    spelt: dict[Any, tuple[Names]] = {}
    entries: dict[str, Entry] = {}
    repeated: dict[str, _Repeats] = {}
    first: tuple[str, str] | None = None
    for row, document, placement in rows:
        labels: Sequence[Names] = ()
        try:
            if has_content(document):
                first = first or (vector_kind(document.vector), place.format(row))
                _check_vector(document, vectors, *first)
            if (label := document.label) is not None:
                if (key := label if isinstance(label, str) else tuple(label)) not in spelt:
                    spelt[key] = (_checked_label(label, classes, multi_label),)
                labels = spelt[key]
        except Invalid as error:
            raise Invalid(f"{place.format(row)}: {error}") from None
        entry = _entry(row, document, placement, labels)
        if (earlier := entries.setdefault(entry.id, entry)) is entry:
            continue
        if entry.id not in repeated:
            repeated[entry.id] = _Repeats(
                orjson.loads(earlier.stored), list(earlier.labels), earlier.confidence
            )
        if (earlier.role == "test") != (entry.role == "test") or not _join(repeated[entry.id], entry):
            raise Conflict(
                f"{place.format(row)}: the id {entry.id!r} is also in {place.format(earlier.row)}, with "
                "other content. Make the ids unique, or use no id column."
            )
    for id, each in repeated.items():
        labels = _votes(each.labels)
        confidence = each.confidence if len(labels) == 1 else None
        entries[id] = entries[id]._replace(
            stored=_json(each.stored), labels=labels, rows=each.rows, confidence=confidence
        )
    checked = Checked(list(entries.values()), first[0] if first else "", place)
    if any(len(entries[id].labels) > 1 for id in repeated):
        checked.notes.append(
            "Some rows repeat a document with another label. The commonest label counts, and review lists "
            "the disagreement."
        )
    return checked


def refusable(rows: Sequence[Placed]) -> Iterator[Placed]:
    """The rows that `check` could refuse in a session of texts: with a label, a vector or a repeated id."""
    ids = Counter(document.id for _, document, _ in rows if document.id)
    for placed in rows:
        document = placed[1]
        if document.label is not None or document.vector is not None or ids[document.id or ""] > 1:
            yield placed


def has_content(document: Document) -> bool:
    return bool(document.text) or document.vector is not None or document.id is None


def comparable(text: str) -> str:
    """Without what changes when another program saves a table: the kind of line break, and outer spaces."""
    return text.replace("\r\n", "\n").strip()


def file_text(text: str) -> str:
    """Without markup and blank lines, which a file's reader may take out and a JSON document keeps."""
    for _ in range(2):  # for `&amp;lt;`, of which the reader leaves `&lt;`
        if "<" in text or "&" in text:
            text = plain_text(text)
    text = comparable(text)
    return "\n".join(filter(None, map(str.strip, text.split("\n")))) if "\n" in text else text


def text_checksum(text: str) -> int:
    return zlib.crc32(file_text(text).encode())


def vector_kind(vector: Vector | None) -> str:
    if vector is None:
        return ""
    return "sparse" if isinstance(vector, SparseVector) else f"of length {len(vector)}"


def stored_form(id: str, document: Document, placement: Placement | None) -> bytes:
    vector = document.vector.model_dump() if isinstance(document.vector, SparseVector) else document.vector
    stored = {"id": id, "text": document.text, "metadata": document.metadata or {}, "vector": vector}
    return _json(stored | {"placement": placement} if placement else stored)


def _check_vector(document: Document, vectors: bool, kind: str, first: str) -> None:
    if document.vector is not None and not vectors:
        raise Invalid('it has a vector, which only a session with features "vectors" uses.')
    if document.vector is None and vectors:
        raise Invalid('it has no vector, which a session with features "vectors" needs.')
    if vector_kind(document.vector) != kind:
        raise Invalid(f"its vector is {vector_kind(document.vector)}, but that of {first} is {kind}.")


def _checked_label(label: Label, classes: Sequence[str] | None, multi_label: bool) -> Names:
    names = names_in(label)
    if len(names) != 1 and not multi_label:
        raise Invalid(f"{names!s:.200} is not one class; lists need a multi-label session.")
    known = set(map(fold, classes or ()))
    if classes is not None and (unknown := [name for name in names if fold(name) not in known]):
        listed = ", ".join(map(repr, classes[:20])) + (", ..." if len(classes) > 20 else "")
        raise Invalid(
            f"the label {unknown[0][:200]!r} is not one of the classes {listed}. "
            "Correct it, add the class to the session, or ignore the labels."
        )
    return tuple(sorted(set(map(fold, names))))


def _entry(row: int, document: Document, placement: Placement | None, labels: Sequence[Names]) -> Entry:
    id = document.id or digest(document.content())
    role = document.role if "role" in document.model_fields_set else None
    checksum = text_checksum(document.text) if has_content(document) else None
    stored, confidence = stored_form(id, document, placement), document.confidence if labels else None
    return Entry(row, id, document.id is not None, role, stored, checksum, labels, confidence=confidence)


def _join(repeats: _Repeats, entry: Entry) -> bool:
    """Adds a row to those of the same id, unless it is another document. A file's may differ in metadata."""
    first, document = repeats.stored, orjson.loads(entry.stored)
    repeats.labels += entry.labels
    repeats.rows += 1
    if entry.confidence is not None:
        repeats.confidence = entry.confidence
    if (first["text"], first["vector"]) != (document["text"], document["vector"]):
        return False
    old, new = first["metadata"], document["metadata"]
    if "placement" not in first or "placement" not in document:
        return bool(old == new)
    differing = {name: new.get(name) for name in old | new if old.get(name) != new.get(name)}
    first["placement"]["rows"] |= {
        at: differing | cells for at, cells in document["placement"]["rows"].items()
    }
    return True


def _votes(labels: list[Names]) -> list[Names]:
    if len(set(labels)) == 1:
        return labels[:1]
    if len(labels) <= MOST_VOTES:
        return labels
    commonest = [label for label, _ in Counter(labels).most_common(MOST_VOTES - 1)]
    return [commonest[0], *reversed(commonest)]


def _json(stored: dict[str, Any]) -> bytes:
    return bytes(
        memoryview(orjson.dumps(stored))
    )  # orjson's own result keeps its whole buffer, of 1 KB or more
