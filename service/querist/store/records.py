"""The stored forms of definitions, documents, events and votes."""

from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from querist.engine.definition import Definition
from querist.sessions.documents import SparseVector, Vector, digest
from querist.sessions.label_log import Event
from querist.sessions.votes import EventKind, Votes, is_import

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

    @classmethod
    def parse(cls, line: bytes) -> "Entry":
        return cls(*orjson.loads(line))

    def event(self, definition: Definition) -> Event:
        classes = definition.decode(self.classes)
        return Event(self.step, self.row, self.annotator, self.kind, classes, self.reason)


@lru_cache(maxsize=1024)
def parse_definition(stored: bytes) -> Definition:
    return Definition.model_validate_json(stored)


def read_votes(stored: bytes | None, definition: Definition) -> Votes:
    """A document's entry in the `votes` hash, which lua/lib/pool.lua describes."""
    votes, answers = Votes(), orjson.loads(stored or b"{}")
    other = answers.pop("", {})
    for name in sorted(answers, key=lambda name: (len(cursor := answers[name].partition(":")[0]), cursor)):
        if answers[name] == "skip":
            votes.apply("skip", name)
        else:
            kind: EventKind = "verified" if is_import(name) and other.get("verified") else "label"
            votes.apply(kind, name, definition.decode(answers[name].partition(":")[2]))
    for source, keys in sorted(other.get("weak", {}).items()):
        votes.apply("weak", source, definition.decode(keys))
    if final := other.get("final"):
        votes.apply("final", final[0], definition.decode(final[1]))
    return votes


def label_fields(votes: Votes, definition: Definition) -> Stored:
    """A document's `label`, `origin`, `votes`, `weak` and `final`, with classes by name."""
    name, verdict, final = definition.name, votes.verdict(definition.settings.multi_label), votes.final
    return {
        "label": name(verdict.classes) if verdict else None,
        "origin": verdict.origin if verdict else None,
        "votes": {annotator: name(vote) for annotator, vote in (votes.imports | votes.people).items()},
        "weak": {source: name(vote) for source, vote in votes.weak.items()},
        "final": {"label": name(final.classes), "annotator": final.annotator} if final else None,
    }


def parse_vector(stored: Any) -> Vector:
    vector: Vector = SparseVector.model_construct(**stored) if isinstance(stored, dict) else stored
    return vector


def embedding_field(text: str) -> str:
    return digest(text.encode())
