"""Labels given, the label log, and the team."""

from datetime import datetime
from typing import Any

from querist.schemas.base import Reply
from querist.sessions.documents import Kind, Label


class Event(Reply):
    cursor: int
    id: str
    annotator: str
    kind: Kind
    label: Label | None
    reason: str | None
    time: datetime


class Events(Reply):
    events: list[Event]
    next: int


class Annotator(Reply):
    name: str
    labels: int
    skips: int
    agreement: float | None


class TeamAgreement(Reply):
    documents: int
    observed: float | None
    alpha: float | None


class Team(Reply):
    annotators: list[Annotator]
    agreement: TeamAgreement
    classes: dict[str, int]


class Labelled(Reply):
    id: str
    text: str
    label: Label | None
    metadata: dict[str, Any] | None = None
