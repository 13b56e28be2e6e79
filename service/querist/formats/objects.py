"""JSON and JSON Lines, as records."""

import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from pydantic_core import from_json

from querist.errors import Invalid
from querist.formats.chats import chat_text, is_one_chat
from querist.formats.columns import plain, wanted_names
from querist.formats.options import ReadOptions, as_list
from querist.formats.records import Record, Records, at_row, check_counts, limited, of_objects, shown

_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"')
_NAN = re.compile(rb"(%b)|NaN" % _STRING.pattern)  # Python writes a data frame's empty cell so


def read_json(data: bytes, options: ReadOptions) -> Records:
    """One value a line, or one value in all. Rows are lines in the first case and items in the second."""
    if not data or data.isspace():
        return Records([], [])
    check_values(data, options)
    if b"\n" not in data:  # as old Macs end lines
        data = data.replace(b"\r", b"\n")
    ends, *more = (_ends(line) for _, line in islice(_lines(data), 2))
    values: Iterable[tuple[int, Any]]
    if more and ends in (b"{}", b'""', b"[]"):
        values = ((number, _parse(line, number)) for number, line in _lines(data))
    else:
        values = enumerate(_items(_parse(data, 1), options), 1)
    return of_objects(limited(((n, _record(value, n, options)) for n, value in values), options))


def check_values(data: bytes, options: ReadOptions) -> None:
    """Counts JSON's values without building them. A list or an object counts double, for its memory."""
    if options.max_values is None or _punctuation(data) <= options.max_values:
        return
    values, start = 0, 0
    for string in _STRING.finditer(data):  # what is inside a string does not count
        values += _punctuation(data, start, string.start())
        start = string.end()
        if values > options.max_values:
            break
    else:
        values += _punctuation(data, start)
    check_counts(0, values, options)


def _punctuation(data: bytes, start: int = 0, stop: int | None = None) -> int:
    return data.count(b",", start, stop) + 2 * (data.count(b"{", start, stop) + data.count(b"[", start, stop))


def parse_json(data: bytes) -> Any:
    """Keeps every digit of a long whole number. Raises ValueError."""
    return from_json(data, allow_inf_nan=False, cache_strings="keys")


def is_json(data: bytes, options: ReadOptions) -> bool:
    check_values(data, options)
    try:
        parse_json(data)
    except ValueError:
        return False
    return True


def _lines(data: bytes) -> Iterator[tuple[int, bytes]]:
    return ((number, line) for number, line in enumerate(io.BytesIO(data), 1) if not line.isspace())


def _ends(line: bytes) -> bytes:
    return line[:99].lstrip()[:1] + line[-99:].rstrip()[-1:]


def _parse(data: bytes, first_line: int) -> Any:
    try:
        return parse_json(data)
    except ValueError as error:
        if (mended := _NAN.sub(lambda found: found[1] or b"null", data)) != data:
            return _parse(mended, first_line)
        cause, line, column = re.split(" at line | column ", str(error))
        number = min(int(line), data.rstrip().count(b"\n") + 1)
        text = next(islice(io.BytesIO(data), number - 1, None))
        near = text[max(int(column) - 20, 0) : int(column) + 20].decode(errors="replace").strip()
        raise Invalid(
            f"line {first_line + number - 1}: not valid JSON near {near!r} ({cause}); correct it"
        ) from error


def _items(value: Any, options: ReadOptions) -> list[Any]:
    """The rows of a list, of a wrapper such as `{"documents": [...]}`, of columns, or of a lone record."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) and not is_one_chat(value) else [value]
    if any(map(is_one_chat, value.values())):
        return [value]
    wanted = wanted_names(options)
    names = {name for kind in ("text", "title", "vector") for group in wanted[kind] for name in group}
    own = [each for key, each in value.items() if plain(key) in names]
    lists = [each for each in value.values() if isinstance(each, list)]
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):  # pandas's "split"
        header = list(map(str, value["columns"]))
        if all(isinstance(row, list) and len(row) == len(header) for row in value["data"]):
            return [dict(zip(header, row, strict=True)) for row in value["data"]]
    titles = {name for group in wanted["title"] for name in group}
    texts = [each for key, each in value.items() if plain(key) in names - titles]
    if any(isinstance(each, str) for each in texts) or "vector" in value or "annotations" in value:
        return [value]
    if own and all(
        isinstance(each, dict) and each.keys() == own[0].keys() for each in (own[0], *value.values())
    ):
        return [{name: column[row] for name, column in value.items()} for row in own[0]]  # pandas's default
    if own and len(lists) == len(value) and len({len(each) for each in lists}) == 1:
        rows = [dict(zip(value, row, strict=True)) for row in zip(*lists, strict=True)]
        if not any(isinstance(each[0], dict) for each in own if each):
            return rows
    tables = [each for each in lists if each and isinstance(each[0], dict)]
    if not tables and not _gives_a_label(value, options):
        tables = lists
    return tables[0] if len(tables) == 1 else [value]


def _gives_a_label(value: Record, options: ReadOptions) -> bool:
    """Whether it is one row such as `{"id": 7, "label": ["a", "b"]}`, whose lists hold no documents."""
    wanted = wanted_names(options)
    ids, labels = (
        [each for key, each in value.items() if any(plain(key) in group for group in wanted[kind])]
        for kind in ("id", "label")
    )
    return any(ids or isinstance(each, list) for each in labels)


def _record(value: Any, number: int, options: ReadOptions) -> Record:
    if isinstance(value, dict):
        return value
    if isinstance(value, str):
        return {next(iter(as_list(options.text_column)), "text"): value}
    if isinstance(value, list) and chat_text(value):
        return {"messages": value}
    raise at_row(number, f'{shown(value)} is not a document; write an object such as {{"text": "..."}}')
