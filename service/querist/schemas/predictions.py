"""Predictions and their explanations."""

from typing import Self

from pydantic import Field, model_validator

from querist import limits
from querist.schemas.base import Probabilities, Reply, Wait
from querist.sessions.documents import DocumentId, Label, Text, Vector
from querist.sessions.settings import Strict


class Predict(Strict):
    texts: list[Text] | None = Field(None, max_length=limits.PREDICTIONS_PER_REQUEST)
    ids: list[DocumentId] | None = Field(None, max_length=limits.PREDICTIONS_PER_REQUEST)
    vectors: list[Vector] | None = Field(None, max_length=limits.PREDICTIONS_PER_REQUEST)
    wait: Wait = 0
    explain: bool = False

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if [self.texts, self.ids, self.vectors].count(None) != 2:
            raise ValueError("give exactly one of `texts`, `ids` and `vectors`")
        return self


class Term(Reply):
    term: str
    weight: float


class Neighbour(Reply):
    id: str
    text: str
    label: Label
    similarity: float


class Explanation(Reply):
    terms: list[Term]
    neighbours: list[Neighbour]


class Prediction(Reply):
    id: str | None = Field(None, description="In a download of the pool's predictions")
    label: Label
    probabilities: Probabilities
    explanation: Explanation | None = None


class Predictions(Reply):
    predictions: list[Prediction]
    fresh: bool
