"""The figures of a session with `find`."""

from pydantic import Field

from querist.schemas.base import Reply


class Recall(Reply):
    """The share of the sought class's documents that are found."""

    estimate: float
    low: float = Field(description="A lower bound, at the confidence that `find` sets")


class FindPoint(Reply):
    read: int
    found: int


class FindProgress(Reply):
    found: int = Field(description="Documents that people have given the sought class")
    read: int = Field(description="Documents with a label from people; a machine's does not count")
    unread: int
    recall: Recall | None = Field(description="Null until there is a find")
    curve: list[FindPoint]
