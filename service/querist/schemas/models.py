"""Saved versions of the model, and how two models compare."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, Field, model_validator

from querist.schemas.base import Reply
from querist.schemas.quality import Quality
from querist.sessions.documents import Label
from querist.sessions.settings import Name, Strict

LATEST: Literal["latest"] = "latest"
VersionNumber = Annotated[int, Field(ge=1, lt=2**31)]
ModelName = VersionNumber | Literal["latest"]


class NewVersion(Strict):
    name: Name | None = None
    seq: int | None = Field(
        None, ge=1, lt=2**53, description="Learn only the events up to this cursor of the label log"
    )
    before: AwareDatetime | None = Field(None, description="Learn only the events from before this time")

    @model_validator(mode="after")
    def _one_point(self) -> Self:
        if self.seq and self.before:
            raise ValueError("give `seq` or `before`, not both")
        return self


class Version(Reply):
    version: int
    name: str | None
    created: datetime
    before: datetime | None = Field(None, description="The earlier time that it was made from, if any")
    seq: int = Field(description="Events of the label log that it has learnt")
    labels: int
    classes: list[str]
    encoders: list[str]
    bytes: int = Field(description="The size of its model file")
    quality: Quality
    served: bool = False


class StoredVersion(Version):
    """With what only the service needs."""

    class_keys: list[int]  # of its classes, as the label log names them
    token: str  # of the request that saved it
    size: int  # bytes of the model file and of the labels behind it


class Versions(Reply):
    models: list[Version]
    serving: ModelName


class AuditScore(Reply):
    model: ModelName
    right: int
    accuracy: float | None


class Change(Reply):
    labels: tuple[Label, Label] = Field(description="The first model's prediction, and the second's")
    documents: int


class Comparison(Reply):
    documents: int = Field(description="Those compared: the pool, or a random sample of a large one")
    differ: float = Field(description="The share of them on which the predictions differ")
    changes: list[Change] = Field(description="The commonest differences")
    audits: int = Field(description="Audited documents, on which both models are scored")
    models: tuple[AuditScore, AuditScore]
