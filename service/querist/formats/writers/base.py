"""What every writer does, and the types of cell that writers tell apart."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any, ClassVar

import orjson

Rows = Sequence[Sequence[Any]]
CellType = object  # a Python type, STRINGS or a ClassLabel
Types = Mapping[str, Set[CellType]]  # by column, the types of its cells; a column that is absent holds text
STRINGS: CellType = "list of strings"


@dataclass(frozen=True)
class ClassLabel:
    """The type of a cell that holds one of these classes, or with `several` a list of them."""

    names: tuple[str, ...]
    several: bool


class Writer(ABC):
    """The file is what `write` returns for each page of rows, followed by what `close` yields."""

    media_type: ClassVar[str]
    suffix: ClassVar[str]
    measures: ClassVar[bool] = False  # whether it needs the types and lengths of the cells beforehand

    def __init__(self, columns: Sequence[str], types: Types) -> None:
        self.columns = columns

    def check(self, rows: int, longest_cell: int) -> None:  # noqa: B027  (most formats have no limits)
        """Refuses a table that the format would cut short."""

    @abstractmethod
    def write(self, rows: Rows) -> bytes: ...

    def close(self) -> Iterator[bytes]:
        yield self.write([])


def type_of(value: Any) -> CellType:
    """A cell's type. A whole number that needs more than 64 bits counts as text."""
    if type(value) is list and all(type(each) is str for each in value):
        return STRINGS
    return str if type(value) is int and not -(2**63) <= value < 2**63 else type(value)


def as_string(value: Any) -> str:
    """A string as it is, and any other value as JSON."""
    return value if isinstance(value, str) else orjson.dumps(value).decode()
