"""Predictions, their explanations, and how many of them were novel or accepted."""

from datetime import datetime
from typing import Self

from pydantic import Field, model_validator

from querist import limits
from querist.schemas.base import Probabilities, Reply, Wait
from querist.schemas.models import ModelName
from querist.sessions.documents import DocumentId, Label, Text, Vector
from querist.sessions.settings import Strict


class Predict(Strict):
    texts: list[Text] | None = Field(None, max_length=limits.PREDICTIONS_PER_REQUEST)
    ids: list[DocumentId] | None = Field(None, max_length=limits.PREDICTIONS_PER_REQUEST)
    vectors: list[Vector] | None = Field(None, max_length=limits.PREDICTIONS_PER_REQUEST)
    wait: Wait = 0
    explain: bool = False
    model: ModelName | None = Field(None, description="By default, the one that the session serves")
    precision: float | None = Field(
        None, gt=0, lt=1, description="How often the accepted predictions must be right"
    )
    keep: bool = Field(False, description="Add the novel and the unaccepted texts to the pool")
    fast: bool = Field(False, description="Only doubtful texts go on to the full model")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if [self.texts, self.ids, self.vectors].count(None) != 2:
            raise ValueError("give exactly one of `texts`, `ids` and `vectors`")
        if self.keep and self.ids is not None:
            raise ValueError(
                "`keep` is for new texts or vectors; documents given by `ids` are stored already"
            )
        if self.fast and (self.precision is not None or self.explain or self.keep):
            raise ValueError(
                "`precision`, `explain` and `keep` need the encoders for every text, unlike `fast`"
            )
        return self


class Term(Reply):
    term: str
    weight: float


class Neighbour(Reply):
    id: str
    text: str = Field(description=f"Its first {limits.EXCERPT_CHARACTERS} characters")
    label: Label
    similarity: float


class Explanation(Reply):
    terms: list[Term]
    neighbours: list[Neighbour]


class Prediction(Reply):
    id: str | None = Field(None, description="Of the document, if it was kept, and in a download")
    label: Label
    probabilities: Probabilities
    novel: bool | None = Field(None, description="Unlike the documents that the model has learnt from")
    accepted: bool | None = Field(None, description="Sure enough for `precision`, if that was given")
    encoded: bool | None = Field(None, description="With `fast`: whether the text went on to the full model")
    explanation: Explanation | None = None


class Predictions(Reply):
    predictions: list[Prediction]
    fresh: bool
    model: ModelName
    seq: int = Field(description="Events of the label log that the model has learnt")
    kept: int = Field(0, description="Documents that `keep` added to the pool")

    @property
    def encoded_share(self) -> float:
        """Of the texts, those that went on to the full model. Without `fast`, all do."""
        return 1 - sum(each.encoded is False for each in self.predictions) / max(len(self.predictions), 1)


class Counts(Reply):
    predictions: int = 0
    novel: int = 0
    targeted: int = Field(0, description="Those asked for with a `precision`")
    accepted: int = 0

    @property
    def novel_share(self) -> float | None:
        return self.novel / self.predictions if self.predictions else None

    @property
    def accepted_share(self) -> float | None:
        return self.accepted / self.targeted if self.targeted else None


class Hour(Counts):
    start: datetime


class Drift(Reply):
    hours: list[Hour] = Field(description="Those of the last week that had predictions, oldest first")
    recent: Counts = Field(description="This hour and the last")
    usual_novel: float = Field(description="The share of novel texts among those that are like the pool's")
    drifting: bool
