"""Queries out, answers in."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from querist import limits
from querist.schemas.base import Probabilities, Reply, Wait
from querist.sessions.documents import Confidence, DocumentId, Label
from querist.sessions.settings import Name, Strict
from querist.sessions.votes import EventKind

Note = Annotated[str, StringConstraints(strip_whitespace=True, max_length=limits.NOTE_CHARACTERS)]


class Poll(Strict):
    annotator: Name
    count: int = Field(1, ge=1, le=limits.QUERIES_PER_REQUEST)
    wait: Wait = 0


class Query(Reply):
    id: str
    text: str
    suggestion: Label | None
    probabilities: Probabilities | None
    reason: str
    metadata: dict[str, Any]


class Queries(Reply):
    queries: list[Query]
    fresh: bool
    empty_because: Literal["no_documents", "all_labelled", "all_leased", "only_skipped", "stopped"] | None


class Given(Strict):
    id: DocumentId
    label: Label | None = None
    skip: bool = False
    none_of_these: bool = Field(False, description="No class fits. It is asked again once a class is added")
    retract: bool = False
    final: bool = Field(False, description="A decision, which outranks votes; with `retract`, its withdrawal")
    confidence: Confidence | None = Field(None, description="A weak source's own, in this label")
    note: Note | None = Field(None, description="A remark on a label or a skip")

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        if (self.label is not None) + self.is_skip + self.retract != 1:
            raise ValueError(
                f"give {self.id!r} exactly one of `label`, `skip: true`, `none_of_these: true` "
                "and `retract: true`"
            )
        if self.final and self.is_skip:
            raise ValueError(f"a skip of {self.id!r} cannot be `final`")
        if self.retract and (self.note or self.confidence is not None):
            raise ValueError(f"the retraction of {self.id!r} takes no `note` and no `confidence`")
        return self

    @property
    def is_skip(self) -> bool:
        return self.skip or self.none_of_these

    def kind(self, weak: bool) -> EventKind:
        if self.none_of_these:
            return "none"
        if self.retract:
            return "retract-weak" if weak else "retract-final" if self.final else "retract"
        return "weak" if weak else "final" if self.final else "skip" if self.skip else "label"


class Answers(Strict):
    annotator: Name
    labels: Annotated[list[Given], Field(max_length=limits.LABELS_PER_REQUEST, fail_fast=True)]
    weak: bool = Field(False, description="The labels come from a rule or a model, which `annotator` names")

    @model_validator(mode="after")
    def _weak_labels_are_plain(self) -> Self:
        if self.weak and (odd := next((each for each in self.labels if each.is_skip or each.final), None)):
            raise ValueError(f"with `weak: true`, {odd.id!r} can be neither `final` nor a `skip`")
        if not self.weak and (
            odd := next((each for each in self.labels if each.confidence is not None), None)
        ):
            raise ValueError(f"{odd.id!r} has a `confidence`, which only labels with `weak: true` take")
        return self


class Accepted(Reply):
    accepted: int


class Release(Strict):
    annotator: Name
    ids: list[DocumentId] | None = Field(None, max_length=limits.QUERIES_PER_REQUEST)


class Released(Reply):
    released: int
