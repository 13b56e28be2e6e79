"""JSON and JSON Lines, as records."""

import io
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import orjson

from querist.errors import Invalid
from querist.formats.columns import plain, wanted_names
from querist.formats.options import ReadOptions
from querist.formats.records import Record, Records, at_row, limited, of_objects, shown


def read_json(data: bytes, options: ReadOptions) -> Records:
    """One value a line, or one value in all. Rows are lines in the first case and items in the second."""
    if not data or data.isspace():
        return Records([], [])
    if b"\n" not in data:  # as old Macs end lines
        data = data.replace(b"\r", b"\n")
    first, *more = (line.strip() for _, line in islice(_lines(data), 2))
    values: Iterable[tuple[int, Any]]
    if more and first[:1] + first[-1:] in (b"{}", b'""', b"[]"):
        values = ((number, _parse(line, number)) for number, line in _lines(data))
    else:
        values = enumerate(_items(_parse(data, 1), options), 1)
    return of_objects(
        [(number, _record(value, number, options)) for number, value in limited(values, options)]
    )


def is_json(data: bytes) -> bool:
    try:
        orjson.loads(data)
    except orjson.JSONDecodeError:
        return False
    return True


def _lines(data: bytes) -> Iterator[tuple[int, bytes]]:
    return ((number, line) for number, line in enumerate(io.BytesIO(data), 1) if not line.isspace())


def _parse(data: bytes, first_line: int) -> Any:
    try:
        return orjson.loads(data.rstrip())
    except orjson.JSONDecodeError as error:
        near = error.doc[max(error.pos - 20, 0) : error.pos + 20]
        raise Invalid(
            f"line {first_line + error.lineno - 1}: not valid JSON near {near!r} ({error.msg}); correct it"
        ) from error


def _items(value: Any, options: ReadOptions) -> list[Any]:
    """The rows of a list, of a wrapper such as `{"documents": [...]}`, of columns, or of a lone record."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    wanted = wanted_names(options)
    names = {name for kind in ("text", "vector") for group in wanted[kind] for name in group}
    own = [each for key, each in value.items() if plain(key) in names]
    lists = [each for each in value.values() if isinstance(each, list)]
    if any(isinstance(each, str) for each in own) or "vector" in value or "annotations" in value:
        return [value]
    if own and len(lists) == len(value) and len({len(each) for each in lists}) == 1:
        rows = [dict(zip(value, row, strict=True)) for row in zip(*lists, strict=True)]
        if not any(isinstance(each[0], dict) for each in own if each):
            return rows
    tables = [each for each in lists if each and isinstance(each[0], dict)] or lists
    return tables[0] if len(tables) == 1 else [value]


def _record(value: Any, number: int, options: ReadOptions) -> Record:
    if isinstance(value, dict):
        return value
    if isinstance(value, str):
        return {options.text_column or "text": value}
    raise at_row(number, f'{shown(value)} is not a document; write an object such as {{"text": "..."}}')
