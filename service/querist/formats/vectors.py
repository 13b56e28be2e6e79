"""A table's numeric columns, as one vector a row."""

import math
import re
from collections.abc import Iterable
from typing import Any

from querist.errors import Invalid
from querist.formats.columns import UNNAMED
from querist.formats.records import Records, at_row, shown

_MISSING = {"", "?", "na", "n/a", "#n/a", "nan", "null", "none"}
_LOCAL_NUMBER = re.compile(r"[-+−$€£\s]*\d[\d.,'\s]*[%$€£]?")  # such as 1,5 or 12 %


def numeric_columns(records: Records, names: Iterable[str]) -> dict[str, list[float]]:
    """Those of the columns that hold mostly numbers. A missing value is 0."""
    numeric = {}
    for name in names:
        if not name.startswith(UNNAMED) and (numbers := _numbers(records, name)):
            numeric[name] = numbers
    if not numeric:
        raise Invalid("the session uses vectors, but the file has no `vector` field and no numeric column")
    return numeric


def _numbers(records: Records, name: str) -> list[float] | None:
    values = [record.get(name) for _, record in records.numbered]
    parsed = {value: _number(value) for value in set(values)} if records.cells else None
    numbers = list(map(_number if parsed is None else parsed.__getitem__, values))
    if None in numbers:
        filled = [value for value in values if str(value).strip().lower() not in _MISSING]
        if 2 * sum(map(_looks_numeric, filled)) <= len(filled):
            return None
        bad = numbers.index(None)
        raise at_row(
            records.numbered[bad][0],
            f"{shown(values[bad])} in the numeric column {name!r} is not a number; write it like 1234.5",
        )
    return numbers  # type: ignore[return-value]


def _number(value: Any) -> float | None:
    try:
        number = float(value)
    except (TypeError, ValueError):
        return 0.0 if str(value).strip().lower() in _MISSING else None
    return 0.0 if math.isnan(number) else number


def _looks_numeric(value: Any) -> bool:
    return _number(value) is not None or (isinstance(value, str) and bool(_LOCAL_NUMBER.fullmatch(value)))
