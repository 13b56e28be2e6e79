"""A document as users send it."""

import hashlib
from typing import Annotated, Any, Literal, Self

import orjson
from pydantic import Field, field_validator, model_validator

from querist import limits
from querist.sessions.settings import Strict

DocumentId = Annotated[str, Field(min_length=1, max_length=limits.ID_CHARACTERS)]
Text = Annotated[str, Field(max_length=limits.TEXT_CHARACTERS)]
Label = str | list[str]  # a list in multi-label sessions
Kind = Literal["label", "skip", "retract", "delete"]  # of an event in the label log
Number = Annotated[float, Field(ge=-1e18, le=1e18)]  # its square still fits a 32-bit float


class SparseVector(Strict):
    indices: list[Annotated[int, Field(ge=0, lt=limits.SPARSE_DIMENSIONS)]]
    values: list[Number]

    @model_validator(mode="after")
    def _pairs_up(self) -> Self:
        if len(self.indices) != len(self.values):
            raise ValueError(f"{len(self.indices)} indices but {len(self.values)} values")
        if len(set(self.indices)) != len(self.indices):
            raise ValueError("an index appears twice")
        return self


Vector = Annotated[list[Number], Field(min_length=1, max_length=limits.DENSE_DIMENSIONS)] | SparseVector


class Document(Strict):
    id: DocumentId | None = None
    text: Text = ""
    label: Label | None = None
    role: Literal["pool", "test"] = "pool"
    metadata: dict[str, Any] | None = None
    vector: Vector | None = None

    @field_validator("metadata")
    @classmethod
    def _shallow(cls, metadata: dict[str, Any] | None) -> dict[str, Any] | None:
        level: list[Any] = [metadata]
        for _ in range(limits.NESTING + 1):
            level = [
                child
                for each in level
                if isinstance(each, dict | list)
                for child in (each.values() if isinstance(each, dict) else each)
            ]
            if not level:
                return metadata
        raise ValueError(f"nested deeper than {limits.NESTING} levels")

    def content(self) -> bytes:
        """Everything but the id and the label, in a form that is equal for equal documents."""
        vector = self.vector.model_dump() if isinstance(self.vector, SparseVector) else self.vector
        return orjson.dumps([self.text, self.metadata or {}, vector, self.role], option=orjson.OPT_SORT_KEYS)


def digest(content: bytes) -> str:
    """Also the id of a document that comes without one."""
    return hashlib.sha256(content).hexdigest()[:24]
