"""Records of one paper."""

from typing import Any

from pydantic import Field

from querist.schemas.base import Reply
from querist.sessions.documents import DocumentId
from querist.sessions.settings import Strict


class RecordCounts(Reply):
    """The pool's documents are these records, less the duplicates and those without text."""

    by_file: dict[str, int] = Field(description="By file name, which is empty for JSON and data frames")
    duplicates: int
    without_text: int


class Record(Reply):
    id: str
    text: str
    metadata: dict[str, Any]
    file: str


class Duplicates(Reply):
    records: RecordCounts
    joins: list[list[Record]] = Field(description="A page of papers, each with its screened record first")
    doubtful: list[list[Record]] = Field(description="A page of pairs that may be one paper")
    joins_in_all: int
    doubtful_in_all: int
    next: int | None


class Pair(Strict):
    ids: tuple[DocumentId, DocumentId]
    same: bool = Field(description="Whether they are one paper. False undoes a join, or ends a doubt")
