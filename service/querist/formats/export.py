"""Writers that stream: the head, a body for each chunk of records, then the tail."""

import codecs
import csv
import io
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import orjson

from querist.errors import Invalid
from querist.formats.formulas import escape
from querist.formats.records import Record
from querist.sessions.documents import names_in


@dataclass(frozen=True)
class Format:
    media_type: str
    suffix: str  # with its dot
    encode: Callable[[list[Record]], bytes]
    head: bytes = b""
    between: bytes = b""  # chunks
    tail: bytes = b""

    def body(self, records: list[Record], first: bool) -> bytes:
        """One chunk. `first` says that no record has been written yet."""
        if not records:
            return b""
        return (b"" if first else self.between) + self.encode(records)


def _json_lines(convert: Callable[[Record], Record] = lambda record: record) -> Format:
    option = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
    return Format(
        "application/x-ndjson",
        ".jsonl",
        lambda records: b"".join(orjson.dumps(convert(record), option=option) for record in records),
    )


def _csv(columns: Sequence[str], cells: Callable[[Record], list[Any]]) -> Format:
    return Format(
        "text/csv; charset=utf-8",
        ".csv",
        lambda records: csv_rows(map(cells, records)),
        head=csv_header(columns),
    )


def csv_header(columns: Sequence[str]) -> bytes:
    """With a byte-order mark, without which Excel garbles UTF-8."""
    return codecs.BOM_UTF8 + csv_rows([columns], csv.QUOTE_MINIMAL)


def csv_rows(rows: Iterable[Sequence[Any]], quoting: Any = csv.QUOTE_NONNUMERIC) -> bytes:
    """Rows end in LF: the reader takes CRLF inside the cells of a CRLF file for a plain line break."""
    out = io.StringIO()
    # Most cells are plain words, for which a call would take longer than writing them.
    cells = ([v if type(v) is str and v[:1].isalnum() else _cell(v) for v in row] for row in rows)
    csv.writer(out, quoting=quoting, lineterminator="\n").writerows(cells)
    return out.getvalue().encode()


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return escape(value)
    return orjson.dumps(value).decode() if isinstance(value, list | dict) else value


def _data(record: Record) -> Record:
    """Both tools number their rows as `id`, and hand back any other field untouched."""
    optional = {name: record[name] for name in ("metadata", "origin") if record.get(name)}
    return {"text": record["text"], "doc_id": record["id"], **optional}


def _task(record: Record) -> Record:
    choices = {"choices": names_in(record["label"])}
    result = {"from_name": "label", "to_name": "text", "type": "choices", "value": choices}
    return {"data": _data(record), "annotations": [] if record["label"] is None else [{"result": [result]}]}


FORMATS: dict[str, Format] = {
    "jsonl": _json_lines(),
    "csv": _csv(
        ["id", "text", "label", "metadata", "origin"],
        lambda each: [
            each["id"],
            each["text"],
            each["label"],
            each.get("metadata") or None,
            each.get("origin"),
        ],
    ),
    "label-studio": Format(
        "application/json",
        ".json",
        lambda records: b",\n".join(orjson.dumps(_task(record)) for record in records),
        head=b"[\n",
        between=b",\n",
        tail=b"\n]\n",
    ),
    "doccano": _json_lines(lambda record: _data(record) | {"label": names_in(record["label"])}),
}


def prediction_format(name: str, class_names: Sequence[str]) -> Format:
    """For records of `{id, label, probabilities}`, the last mapping class to number."""
    if name == "jsonl":
        return _json_lines()
    if name == "csv":
        return _csv(
            ["id", "label", *(f"p({' '.join(each.split())})" for each in class_names)],
            lambda record: [record["id"], record["label"], *map(record["probabilities"].get, class_names)],
        )
    raise Invalid(f"predictions come as 'jsonl' or 'csv', not {name!r}")
