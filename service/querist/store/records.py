"""The stored forms of definitions, documents, events and votes."""

from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from querist.engine.definition import Definition
from querist.sessions.documents import Kind, SparseVector, Vector, digest
from querist.sessions.label_log import Classes, Event, majority

IMPORT = "import"  # the annotator of labels that come with their documents
Stored = dict[str, Any]  # a document: id, text, metadata, vector


class Entry(NamedTuple):
    """One line of the label log."""

    step: int
    row: int
    annotator: str
    kind: Kind
    classes: str
    reason: str
    milliseconds: int
    id: str

    @classmethod
    def parse(cls, line: bytes) -> "Entry":
        return cls(*orjson.loads(line))

    def event(self, definition: Definition) -> Event:
        classes = definition.decode(self.classes)
        return Event(self.step, self.row, self.annotator, self.kind, classes, self.reason)


@lru_cache(maxsize=1024)
def parse_definition(stored: bytes) -> Definition:
    return Definition.model_validate_json(stored)


def parse_votes(stored: bytes | None, definition: Definition) -> dict[str, Classes | None]:
    """By annotator, the labels oldest first; None is a skip."""
    votes = [(name, *vote.partition(":")) for name, vote in orjson.loads(stored or b"{}").items()]
    votes.sort(key=lambda vote: int(vote[1]) if vote[2] else 0)
    return {name: definition.decode(classes) if labelled else None for name, _, labelled, classes in votes}


def settled(votes: dict[str, Classes | None], definition: Definition) -> Classes | None:
    labels = [vote for vote in votes.values() if vote is not None]
    return majority(labels, definition.settings.multi_label)[0] if labels else None


def parse_vector(stored: Any) -> Vector:
    vector: Vector = SparseVector.model_construct(**stored) if isinstance(stored, dict) else stored
    return vector


def embedding_field(text: str) -> str:
    return digest(text.encode())
