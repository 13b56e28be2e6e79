"""A file's bytes to its documents, all or none."""

import io
import os
import re
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any

from querist.errors import Invalid
from querist.formats import frames
from querist.formats.decoding import decode
from querist.formats.fields import ReadFile, documents_of, rows_of
from querist.formats.folders import read_folder
from querist.formats.header import Header, lacks_header
from querist.formats.objects import is_json, read_json
from querist.formats.options import ReadOptions, as_list
from querist.formats.records import Records, check_counts, limited, of_objects
from querist.formats.references import read_references
from querist.formats.tables import read_delimited, sniff
from querist.formats.tools import from_tools
from querist.formats.unpack import unpack, unsupported
from querist.formats.workbooks import read_workbook
from querist.sessions.documents import Document

_DEFAULTS = ReadOptions()
_BY_SUFFIX = {
    ".csv": "table",
    ".tsv": "table",
    ".txt": "lines",
    ".json": "json",
    ".jsonl": "json",
    ".ndjson": "json",
}
_BY_TYPE = {"text/csv": "table", "text/tab-separated-values": "table", "text/plain": "lines"}
_BINARY_READERS = {"workbook": read_workbook, "parquet": frames.read_parquet, "folder": read_folder}
_MARKUP = re.compile(rb"\s*(?:(?P<HTML><!doctype html|<html)|(?P<XML><\?xml)|(?P<RTF>\{\\rtf))", re.I)
_FENCED = re.compile(rb"```\w*(\r?\n.*\n)```\s*", re.DOTALL)  # as a table is pasted from a chat


def read_file(path: str | os.PathLike[str], options: ReadOptions = _DEFAULTS) -> ReadFile:
    return read_records(open_file(path, options), options)


def read_bytes(
    data: bytes,
    *,
    content_type: str | None = None,
    filename: str | None = None,
    options: ReadOptions = _DEFAULTS,
) -> ReadFile:
    """Raises `Invalid` with the row and the cause, `Unsupported` or `TooLarge`."""
    return read_records(open_bytes(data, content_type, filename, options), options)


def read_frame(frame: Any, options: ReadOptions = _DEFAULTS) -> ReadFile:
    """A data frame of pandas or Polars, an Arrow table or a Hugging Face data set, by the rules for files."""
    return read_records(frames.read_frame(frame, options), options)


def read_records(records: Records, options: ReadOptions) -> ReadFile:
    return documents_of(from_tools(require_rows(records), options), options)


def documents_by_row(records: Records, options: ReadOptions) -> tuple[Records, list[Document | None]]:
    """For predictions: the file's rows, and each one's document, or None if it has no text."""
    options = replace(options, ignore_labels=True, text_optional=False)
    records = from_tools(records, options)
    copy = replace(records, numbered=list(records.numbered))
    documents: list[Document | None] = [None] * len(records.numbered)
    for _, document, placement in rows_of(copy, options, ReadFile()) if documents else ():
        assert placement
        documents[int(next(iter(placement["rows"])))] = document
    return records, documents


def require_rows(records: Records) -> Records:
    if not records.numbered:
        raise Invalid("the file has no rows; it needs at least one text")
    return records


def open_file(path: str | os.PathLike[str], options: ReadOptions) -> Records:
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise Invalid(f"cannot read {os.fspath(path)!r}: {error.strerror}") from error
    return open_bytes(data, None, Path(path).name, options)


def open_bytes(data: bytes, content_type: str | None, filename: str | None, options: ReadOptions) -> Records:
    """The file's rows and columns. Its content decides; the name and the type settle what is left open."""
    file = unpack(data, filename or "", options.max_bytes)
    if options.sheet and file.kind != "workbook":
        raise Invalid("a sheet is named, but the file is no workbook")
    if file.kind != "text":
        return _BINARY_READERS[file.kind](file.data, options)
    said = _BY_SUFFIX.get(PurePath(file.name).suffix.lower()) or _said_by(content_type or "")
    data, encoding, doubt = decode(file.data, options.encoding)
    del file
    records = _parse(fenced[1] if (fenced := _FENCED.fullmatch(data)) else data, said, options)
    records.encoding = encoding
    records.notes += [doubt] if doubt else []
    return records


def _parse(data: bytes, said: str | None, options: ReadOptions) -> Records:
    check_counts(0, max(data.count(b"\n"), data.count(b"\r")), options)  # even blank lines take time
    if references := read_references(data, options):
        return references
    if markup := _MARKUP.match(data):
        raise unsupported(f"an {markup.lastgroup} document")
    if _holds_json(data, said, options):
        return read_json(data, options)
    if (sniffed := sniff(data, options)) and _holds_table(data, *sniffed, said, options):
        records = read_delimited(data, *sniffed, options)
        if said != "table" and records.header and len(records.columns) == 1:
            records.notes.append(f"The first line, {records.columns[0]!r}, was taken as a header.")
        return records
    lines = enumerate(map(str.strip, io.TextIOWrapper(io.BytesIO(data), encoding="utf-8")), 1)
    return of_objects(limited(((number, {"text": line}) for number, line in lines if line), options))


def _said_by(content_type: str) -> str | None:
    media_type = content_type.partition(";")[0].strip().lower()
    return "json" if "json" in media_type else _BY_TYPE.get(media_type)


def _holds_json(data: bytes, said: str | None, options: ReadOptions) -> bool:
    """A line of prose may open with a bracket too, but not with a bracket and a quote."""
    opening = b"".join(data[:4096].split())[:3]
    if said == "json" or opening.startswith((b'{"', b'[{"', b"[{}")):
        return True
    return opening.startswith((b'["', b"[]")) and is_json(data, options)


def _holds_table(data: bytes, delimiter: str, header: Header, said: str | None, options: ReadOptions) -> bool:
    if said == "table" or options.vectors or as_list(options.text_column) not in ([], ["text"]):
        return True
    if data.lstrip()[:9] == b"__label__":
        return False
    if lacks_header(header, options):
        return header.regular and (said != "lines" or delimiter == "\t")
    if header.has_text:  # but among plain lines, only the first can be a header
        return header.regular or header.known > 1 or not any(data[:4096].splitlines()[: header.position])
    # Prose has commas too, so among plain lines even columns are not proof enough.
    return header.regular and (said != "lines" or header.known > 0 or delimiter == "\t")
