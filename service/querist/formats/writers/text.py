"""Writers of CSV and JSON."""

import codecs
import csv
import io
from collections.abc import Iterator
from typing import Any

import orjson

from querist.formats.formulas import escape
from querist.formats.writers.base import Rows, Writer, as_string


class Csv(Writer):
    """UTF-8 with a byte-order mark, without which Excel garbles it.

    Rows end in LF, because the reader takes CRLF inside the cells of a CRLF file for a plain line break.
    """

    media_type, suffix = "text/csv; charset=utf-8", ".csv"
    _begun = False

    def write(self, rows: Rows) -> bytes:
        head = b"" if self._begun else codecs.BOM_UTF8 + _csv([self.columns], csv.QUOTE_MINIMAL)
        self._begun = True
        return head + _csv(rows, csv.QUOTE_NONNUMERIC)


def _csv(rows: Rows, quoting: Any) -> bytes:
    out = io.StringIO()
    # Most cells start with a letter and need no escaping; skipping the call for them saves much time.
    cells = ([v if type(v) is str and v[:1].isalnum() else _cell(v) for v in row] for row in rows)
    csv.writer(out, quoting=quoting, lineterminator="\n").writerows(cells)
    return out.getvalue().encode()


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return escape(value)
    return as_string(value) if isinstance(value, list | dict) else value


class JsonLines(Writer):
    """An object for each row, on a line of its own."""

    media_type, suffix = "application/x-ndjson", ".jsonl"

    def write(self, rows: Rows) -> bytes:
        option = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
        return b"".join(orjson.dumps(self.object_of(row), option=option) for row in rows)

    def object_of(self, row: Any) -> dict[str, Any]:
        return dict(zip(self.columns, row, strict=True))


class JsonList(Writer):
    """One list, with an object for each row."""

    media_type, suffix = "application/json", ".json"
    _begun = False

    def write(self, rows: Rows) -> bytes:
        if not rows:
            return b""
        opening, self._begun = b",\n" if self._begun else b"[\n", True
        return opening + b",\n".join(orjson.dumps(dict(zip(self.columns, row, strict=True))) for row in rows)

    def close(self) -> Iterator[bytes]:
        yield b"\n]\n" if self._begun else b"[]\n"
