"""What the API asks of a worker in a prediction task, and what the worker replies."""

from typing import Self

from pydantic import BaseModel, ConfigDict

from querist.schemas.quality import Accuracy
from querist.sessions.documents import Label, Vector


class Message(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Pin(Message):
    """Names a model exactly, so that every part of a download is predicted by the same one."""

    basis: str  # the settings and the feature epoch that it was made with
    seq: int  # log events that it has learnt
    training_rows: int
    certificate: int = 0  # which of the session's certificates holds; 0 for none


class Details(Message):
    """Asks for the flag `novel`, with a `precision` for the flag `accepted`, and perhaps for explanations."""

    precision: float | None = None
    explain: bool = False
    fast: bool = False  # for texts, and without the other two


class PredictRequest(Message):
    """Stored `rows`, new `texts` or new `vectors`: one of the three.

    A deleted row gets probabilities of 0, so that it does not break off a download. With `details` it is
    an error.
    """

    rows: list[int] = []
    texts: list[str] = []
    vectors: list[Vector] = []
    details: Details | None = None

    @property
    def items(self) -> list[int] | list[str] | list[Vector]:
        return self.rows or self.texts or self.vectors

    def part(self, start: int, stop: int) -> Self:
        lists = {name: getattr(self, name)[start:stop] for name in ("rows", "texts", "vectors")}
        return self.model_copy(update=lists)


class Neighbour(Message):
    row: int
    label: Label
    similarity: float


class Explanation(Message):
    terms: list[tuple[str, float]]  # with their weights
    neighbours: list[Neighbour]


class PredictReply(Message):
    proba: bytes  # (items, classes) little-endian 64-bit floats
    flags: dict[str, list[bool]] = {}  # `novel`, `accepted` and `encoded`, if they were asked for
    explanations: list[Explanation] = []


class LatestReply(Message):
    """A reply from the newest model, with the name of that model."""

    predicted: PredictReply
    pin: Pin
    seq: int  # the point of the log at which the model was fitted
    covered: int  # log events whose labels it has all learnt
    provisional: bool  # whether better features are still to come


class TableRequest(Message):
    """Asks for the outcomes of distinct rows of the table."""

    rows: list[int] = []
    pin: Pin | None = None  # from the download's first reply
    saved: tuple[int, str] | None = None  # the number and token of the version that is served
    precision: float | None = None
    read: list[int] = []  # those of the rows that a bulk worker has read
    proba: bytes = b""  # from its reply


class Opening(Message):
    """What a download needs to know first. Sets of rows are bitmaps."""

    pin: Pin
    unread: bytes  # the pool rows that bulk workers must read
    copied: bytes  # those of them that are shown to the copy first
    model: str | None  # the token under which they find the newest model
    accuracy: Accuracy | None  # with `fast`


class ReadRequest(Message):
    """Asks a bulk worker for the probabilities of distinct rows, by a saved version or a stored model."""

    rows: list[int]
    copied: list[int]  # those that are shown to the copy first
    saved: tuple[int, str] | None
    model: str | None


class ReadReply(Message):
    proba: bytes  # (rows, the model's classes) little-endian 32-bit floats
    copied: list[int]  # the rows that the copy labelled


class TableReply(Message):
    labels: bytes  # (rows, classes) booleans
    proba: bytes  # (rows, classes) little-endian 32-bit floats
    accepted: bytes  # (rows,) booleans; all false without a precision
