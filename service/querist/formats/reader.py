"""A file's bytes to its documents, all or none."""

import io
import os
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from querist.errors import Invalid
from querist.formats.fields import documents_of
from querist.formats.objects import is_json, read_json
from querist.formats.options import ReadOptions
from querist.formats.records import Records, limited, of_objects
from querist.formats.tables import read_delimited, sniff
from querist.formats.tools import from_tools
from querist.formats.unpack import as_utf8, unfenced, unpack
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


@dataclass
class ReadFile:
    documents: list[Document] = field(default_factory=list)
    rows: list[int] = field(default_factory=list)  # of each document in the file, from 1
    empty: int = 0  # rows without text


def read_file(path: str | os.PathLike[str], options: ReadOptions = _DEFAULTS) -> ReadFile:
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise Invalid(f"cannot read {os.fspath(path)!r}: {error.strerror}") from error
    return read_bytes(data, filename=Path(path).name, options=options)


def read_bytes(
    data: bytes,
    *,
    content_type: str | None = None,
    filename: str | None = None,
    options: ReadOptions = _DEFAULTS,
) -> ReadFile:
    """Raises `Invalid` with the row and the cause, `Unsupported` or `TooLarge`."""
    try:
        records = _parse(data, content_type or "", filename or "", options)
    except UnicodeDecodeError as error:
        raise Invalid("the file is not valid UTF-8; save it as UTF-8, or name its encoding") from error
    if not records.numbered:
        raise Invalid("the file has no rows; it needs at least one text")
    read = ReadFile()
    for row, document in documents_of(from_tools(records, options), options):
        if document is None:
            read.empty += 1
        else:
            read.documents.append(document)
            read.rows.append(row)
    return read


def _parse(data: bytes, content_type: str, filename: str, options: ReadOptions) -> Records:
    """The content decides; the name and the type only settle what it leaves open."""
    file = unpack(data, filename, options.max_bytes)
    if file.workbook:
        return read_workbook(file.data, options)
    data = unfenced(as_utf8(file.data, options.encoding))
    said = _BY_SUFFIX.get(PurePath(file.name).suffix.lower()) or _said_by(content_type)
    if _holds_json(data, said):
        return read_json(data, options)
    if sniffed := sniff(data, options):
        delimiter, header = sniffed
        # Prose has commas too, so among plain lines even columns are not proof enough.
        columns = header.regular and (said != "lines" or header.known > 0 or delimiter == "\t")
        if said == "table" or header.has_text or columns or options.vectors or options.text_column:
            return read_delimited(data, delimiter, header, options)
    lines = enumerate(map(str.strip, io.TextIOWrapper(io.BytesIO(data), encoding="utf-8")), 1)
    filled = ((number, line) for number, line in lines if line)
    return of_objects([(number, {"text": line}) for number, line in limited(filled, options)])


def _said_by(content_type: str) -> str | None:
    media_type = content_type.partition(";")[0].strip().lower()
    return "json" if "json" in media_type else _BY_TYPE.get(media_type)


def _holds_json(data: bytes, said: str | None) -> bool:
    """A line of prose may open with a bracket too, but not with a bracket and a quote."""
    opening = b"".join(data[:4096].split())[:3]
    if said == "json":
        return True
    return opening.startswith((b'{"', b'[{"')) or (opening.startswith((b'["', b"[]")) and is_json(data))
