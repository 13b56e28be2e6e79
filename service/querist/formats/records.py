"""What every kind of file is parsed into, before its columns mean anything."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import orjson

from querist.errors import Invalid, TooLarge
from querist.formats.options import ReadOptions

Record = dict[str, Any]
T = TypeVar("T")

USE_CHUNKS = "send it with `querist import`, which uses chunks"


@dataclass(frozen=True)
class Records:
    numbered: list[tuple[int, Record]]  # with the row or line as the user's editor counts, from 1
    columns: list[str]
    cells: bool = False  # values are a table's strings, so lists and objects are spelt inside them


def limited(rows: Iterable[T], options: ReadOptions) -> Iterator[T]:
    """Many tiny rows take far more memory than their bytes."""
    for count, row in enumerate(rows):
        if count == options.max_rows:
            raise TooLarge(f"the file has more than {count:,} rows; {USE_CHUNKS}")
        yield row


def of_objects(numbered: list[tuple[int, Record]]) -> Records:
    return Records(numbered, list(dict.fromkeys(key for _, record in numbered for key in record)))


def at_row(row: int, cause: object) -> Invalid:
    return Invalid(f"row {row}: {cause}")


def shown(value: object) -> str:
    """A value, short enough for an error message."""
    text = repr(value)
    return text if len(text) <= 80 else text[:77] + "..."


def embedded(value: Any) -> Any:
    """The list or object that a cell spells in JSON; any other value as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        try:
            return orjson.loads(value)
        except orjson.JSONDecodeError:
            return value
    return value
