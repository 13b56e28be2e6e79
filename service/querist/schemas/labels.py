"""Labels given, the label log, and the team."""

from datetime import datetime
from typing import Any

from pydantic import Field

from querist.schemas.base import Reply
from querist.schemas.quality import Accuracy
from querist.sessions.documents import Label
from querist.sessions.votes import Action, Origin


class Event(Reply):
    cursor: int
    id: str
    annotator: str
    kind: Action
    origin: Origin | None = Field(
        description="Of the label that is given or retracted; null for a deletion or a reopening"
    )
    label: Label | None
    reason: str | None
    time: datetime
    confidence: float | None = None
    note: str | None = Field(None, description="Null again once its document is deleted")
    none_of_these: bool = Field(False, description="The skip says that no class fits")


class Events(Reply):
    events: list[Event]
    next: int


class Decision(Reply):
    label: Label
    annotator: str


class Annotator(Reply):
    name: str
    origin: Origin
    labels: int
    skips: int
    agreement: float | None
    accuracy: Accuracy | None = Field(None, description="How often it is right; null until that is measured")
    far_worse: bool = Field(False, description="A person who errs far more often than the others")
    unchecked: int = Field(0, description="Documents whose label rests on this person alone")


class TeamAgreement(Reply):
    documents: int
    observed: float | None
    alpha: float | None


class Confusion(Reply):
    classes: tuple[str, str]
    count: int = Field(description="Documents on which one person chose the first, and another the second")


class Team(Reply):
    annotators: list[Annotator]
    agreement: TeamAgreement
    classes: dict[str, int]
    confusions: list[Confusion]


class RemovedAnnotator(Reply):
    keys: int
    invitations: int
    leases: int
    labels: int = Field(description="Documents on which their answers were discarded")


class Labelled(Reply):
    id: str
    text: str
    label: Label | None
    origin: Origin | None = None
    metadata: dict[str, Any] | None = None
