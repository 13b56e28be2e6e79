"""Stored documents and their History."""

from typing import Any, Literal

from pydantic import ConfigDict, Field

from querist.schemas.base import Probabilities, Reply
from querist.schemas.groups import GroupId
from querist.schemas.labels import Decision
from querist.sessions.documents import DocumentId, Label
from querist.sessions.settings import Name, Strict
from querist.sessions.votes import Origin


class Filters(Strict):
    """An annotator's key sees, and filters by, only that annotator's labels."""

    model_config = ConfigDict(extra="ignore")

    search: str = Field("", max_length=1_000, description="Words that the text contains, in any case")
    labelled: bool | None = None
    skipped: bool | None = Field(None, description="It was skipped, and has no label yet")
    label: Name | None = Field(None, description="A class of its label, or of the annotator's")
    annotator: Name | None = Field(None, description="Who has labelled it, or with `skipped`, who skipped it")
    predicted: Name | None = Field(None, description="A class that the newest model predicts for it")
    group: GroupId | None = Field(None, description="The `id` of a group")
    like: DocumentId | None = Field(None, description="The nearest to this document, nearest first")
    after: int = Field(0, ge=0, lt=2**53, description="The last page's `next`")
    limit: int = Field(50, ge=1, le=10_000)


class StoredDocument(Reply):
    id: str
    text: str
    label: Label | None
    origin: Origin | None = Field(description="Where the label comes from")
    role: Literal["pool", "test"]
    metadata: dict[str, Any]
    votes: dict[str, Label]
    weak: dict[str, Label] = Field(description="By source")
    final: Decision | None
    duplicate_of: str | None = Field(None, description="The id of the record that is screened in its place")
    notes: dict[str, str] = Field(default_factory=dict, description="By annotator")
    none_of_these: list[str] = Field(default_factory=list, description="Who answered that no class fits")


class DocumentPage(Reply):
    documents: list[StoredDocument]
    next: int | None


class PastPrediction(Reply):
    labels: int
    label: Label
    probabilities: Probabilities


class DocumentHistory(Reply):
    id: str
    history: list[PastPrediction]
