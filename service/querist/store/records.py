"""The stored forms of definitions, documents, events and votes."""

from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from querist.engine.definition import Definition
from querist.sessions.documents import SparseVector, Vector, digest
from querist.sessions.label_log import Event
from querist.sessions.votes import EventKind, Votes, Weights

Stored = dict[str, Any]  # a document: id, text, metadata, vector


class Entry(NamedTuple):
    """One line of the label log."""

    step: int
    row: int
    annotator: str
    kind: EventKind
    classes: str
    reason: str
    milliseconds: int
    id: str
    confidence: float | None = None
    note: str | None = None  # the log has "" in its place, and `labelling.with_notes` fills that in

    @classmethod
    def parse(cls, line: bytes) -> "Entry":
        return cls(*orjson.loads(line))

    def event(self, definition: Definition) -> Event:
        classes = definition.read(self.classes)
        return Event(self.step, self.row, self.annotator, self.kind, classes, self.reason, self.confidence)


class OwnEvent(NamedTuple):
    """An event as its document's entry in the `votes` hash lists it."""

    cursor: int
    annotator: str
    kind: EventKind
    classes: str
    confidence: float | None = None
    note: str | None = None


def own_events(stored: bytes | None) -> list[OwnEvent]:
    return [OwnEvent(*each) for each in orjson.loads(stored or b"[]")]


def script_answer(
    kind: EventKind, classes: str, confidence: float | None = None, note: str | None = None
) -> tuple[Any, ...]:
    """An answer as `record` in lua/lib/pool.lua takes it."""
    details = (confidence, note) if note is not None else () if confidence is None else (confidence,)
    return kind, classes, *details


@lru_cache(maxsize=1024)
def parse_definition(stored: bytes) -> Definition:
    return Definition.model_validate_json(stored)


def read_votes(stored: bytes | None, definition: Definition) -> Votes:
    """A document's standing answers, from its entry in the `votes` hash."""
    votes = Votes()
    for _, annotator, kind, classes, *details in orjson.loads(stored or b"[]"):
        votes.apply(kind, annotator, definition.read(classes), *details)
    return votes


def label_fields(votes: Votes, definition: Definition, weights: Weights | None) -> Stored:
    """A document's `label`, `origin`, `votes`, `weak`, `final` and `notes`, with classes by name."""
    name, verdict, final = (
        definition.name,
        votes.verdict(definition.settings.multi_label, weights),
        votes.final,
    )
    return {
        "label": name(verdict.classes) if verdict else None,
        "origin": verdict.origin if verdict else None,
        "votes": {annotator: name(vote) for annotator, vote in votes.shown.items()},
        "weak": {source: name(vote) for source, vote in votes.weak.items()},
        "final": {"label": name(final.classes), "annotator": final.annotator} if final else None,
        "notes": votes.notes,
        "none_of_these": sorted(votes.none_fits),
    }


def parse_vector(stored: Any) -> Vector:
    vector: Vector = SparseVector.model_construct(**stored) if isinstance(stored, dict) else stored
    return vector


def embedding_field(text: str) -> str:
    return digest(text.encode())
