"""A document as users send it, and where in a file it came from."""

import hashlib
import math
import re
from typing import Annotated, Any, Literal, NotRequired, Self

import orjson
from pydantic import AfterValidator, Field, model_validator
from typing_extensions import TypedDict

from querist import limits
from querist.sessions.settings import Strict

DocumentId = Annotated[str, Field(min_length=1, max_length=limits.ID_CHARACTERS)]
Text = Annotated[str, Field(max_length=limits.TEXT_CHARACTERS)]
Label = str | list[str]  # a list in multi-label sessions
# Rounded, so that it comes back from Redis's scripts as it was sent
Confidence = Annotated[float, Field(ge=0, le=1), AfterValidator(lambda value: round(value, 9))]
JOINER = "\n\n"  # between the cells of several text columns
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


def _storable(fields: dict[str, Any]) -> dict[str, Any]:
    """Refuses what would not come back as it was sent."""
    level: list[Any] = list(fields.values())
    for _ in range(limits.NESTING):
        below: list[Any] = []
        for each in level:
            if type(each) is str:
                continue
            if isinstance(each, dict | list):
                below += each.values() if isinstance(each, dict) else each
            elif isinstance(each, int) and not -(2**63) <= each < 2**64:
                raise ValueError("a whole number is too long to keep its digits; put it in quotes")
            elif isinstance(each, float) and math.isinf(each):
                raise ValueError("a number is too large to keep; put it in quotes")
        if not (level := below):
            return fields
    raise ValueError(f"nested deeper than {limits.NESTING} levels")


Fields = Annotated[dict[str, Any], AfterValidator(_storable)]


class Document(Strict):
    id: DocumentId | None = None
    text: Text = ""
    label: Label | None = None
    confidence: Confidence | None = Field(None, description="Of the source of a weak or unverified label")
    role: Literal["pool", "test"] = "pool"
    metadata: Fields | None = None
    vector: Vector | None = None

    def content(self) -> bytes:
        """Everything but the id and the label, in a form that is equal for equal documents."""
        vector = self.vector.model_dump() if isinstance(self.vector, SparseVector) else self.vector
        return orjson.dumps([self.text, self.metadata or {}, vector, self.role], option=orjson.OPT_SORT_KEYS)


class Layout(Strict):
    """A file's columns, and which of them were used."""

    columns: list[str]
    text: list[str]  # joined in this order
    id: str | None = None
    labels: list[str] = Field(default_factory=list)
    vector: list[str] = Field(default_factory=list)
    # Metadata that the reader added, such as `doi` beside a column `DOI`. The table leaves it out.
    derived: list[str] = Field(default_factory=list, exclude_if=lambda names: not names)
    # Whether its labels are those that Querist exported
    exported: bool = Field(False, exclude_if=lambda exported: not exported)
    # The classes that the user gave for the file's labels, or None to drop one
    label_map: dict[str, str | None] = Field(default_factory=dict, exclude_if=lambda names: not names)

    @property
    def key(self) -> str:
        return digest(self.model_dump_json(exclude={"label_map"}).encode())[:8]


class Placement(TypedDict):
    """What it takes to write a document as the rows of its file again."""

    file: Annotated[str, Field(max_length=32)]  # a checksum
    layout: Annotated[str, Field(max_length=32)]  # its key
    # By position in the file, the cells that are not part of the document, such as the label as written
    rows: dict[Annotated[str, Field(pattern=r"^[0-9]{1,12}$")], Fields]
    lengths: NotRequired[list[Annotated[int, Field(ge=0, le=limits.TEXT_CHARACTERS)]]]  # of joined texts


class FileDocument(Document):
    placement: Placement | None = Field(None, description="Set by the client for a row of a file")


class BlankRow(Strict):
    """A file's row without text. It is no document, and is kept only for the table."""

    id: Annotated[str, Field(max_length=limits.ID_CHARACTERS)] = ""
    metadata: Fields = Field(default_factory=dict)
    placement: Placement

    @model_validator(mode="after")
    def _is_one_row(self) -> Self:
        if len(self.placement["rows"]) != 1:
            raise ValueError("its placement must have one row")
        return self

    @property
    def key(self) -> str:
        return f"{self.placement['file']}:{next(iter(self.placement['rows']))}"

    def stored(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "text": "",
            "metadata": self.metadata,
            "vector": None,
            "placement": self.placement,
        }


def names_in(label: Label | None) -> list[str]:
    return [label] if isinstance(label, str) else label or []


def digest(content: bytes) -> str:
    """Also the id of a document that comes without one."""
    return hashlib.sha256(content).hexdigest()[:24]


def is_hash(id: str) -> bool:
    """Whether the id looks like one that `digest` made."""
    return bool(re.fullmatch("[0-9a-f]{24}", id))
