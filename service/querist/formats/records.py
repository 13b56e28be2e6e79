"""What every kind of file is parsed into, before its columns mean anything."""

from dataclasses import dataclass
from typing import Any

import orjson

from querist.errors import Invalid

Record = dict[str, Any]


@dataclass(frozen=True)
class Records:
    numbered: list[tuple[int, Record]]  # with the row or line as the user's editor counts, from 1
    columns: list[str]
    cells: bool = False  # values are a table's strings, so lists and objects are spelt inside them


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
