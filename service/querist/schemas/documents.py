"""Stored documents and their History."""

from typing import Any, Literal

from querist.schemas.base import Probabilities, Reply
from querist.sessions.documents import Label


class FoundDocument(Reply):
    id: str
    text: str
    label: Label | None
    role: Literal["pool", "test"]
    metadata: dict[str, Any]


class StoredDocument(FoundDocument):
    votes: dict[str, Label]


class DocumentPage(Reply):
    documents: list[FoundDocument]
    next: int | None


class PastPrediction(Reply):
    labels: int
    label: Label
    probabilities: Probabilities


class DocumentHistory(Reply):
    id: str
    history: list[PastPrediction]
