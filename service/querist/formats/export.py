"""Writers that stream: the head, a body for each chunk of records, then the tail."""

import csv
import io
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import orjson

from querist.errors import Invalid
from querist.formats.formulas import escape
from querist.formats.records import Record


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
        lambda records: _csv_rows(map(cells, records), csv.QUOTE_NONNUMERIC),
        head="\ufeff".encode()
        + _csv_rows([columns], csv.QUOTE_MINIMAL),  # without the mark, Excel garbles UTF-8
    )


def _csv_rows(rows: Iterable[Sequence[Any]], quoting: Any) -> bytes:
    """Rows end in LF: the reader takes CRLF inside the cells of a CRLF file for a plain line break."""
    out = io.StringIO()
    csv.writer(out, quoting=quoting, lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return out.getvalue().encode()


def _cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return orjson.dumps(value).decode()
    return escape(value) if isinstance(value, str) else value


def _as_list(label: str | list[str] | None) -> list[str]:
    return [label] if isinstance(label, str) else label or []


def _data(record: Record) -> Record:
    """Both tools number their rows as `id`, and hand back any other field untouched."""
    metadata = {"metadata": record["metadata"]} if record.get("metadata") else {}
    return {"text": record["text"], "doc_id": record["id"], **metadata}


def _task(record: Record) -> Record:
    choices = {"choices": _as_list(record["label"])}
    result = {"from_name": "label", "to_name": "text", "type": "choices", "value": choices}
    return {"data": _data(record), "annotations": [] if record["label"] is None else [{"result": [result]}]}


FORMATS: dict[str, Format] = {
    "jsonl": _json_lines(),
    "csv": _csv(
        ["id", "text", "label", "metadata"],
        lambda record: [record["id"], record["text"], record["label"], record.get("metadata") or None],
    ),
    "label-studio": Format(
        "application/json",
        ".json",
        lambda records: b",\n".join(orjson.dumps(_task(record)) for record in records),
        head=b"[\n",
        between=b",\n",
        tail=b"\n]\n",
    ),
    "doccano": _json_lines(lambda record: _data(record) | {"label": _as_list(record["label"])}),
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
