"""A session's backup: gzipped JSON Lines that hold the user's data and nothing derived.

In order: the header, the rows without text, every row, the log, the pool state that the log does not hold,
the saved versions of the model, and the end.
"""

import re
import zlib
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

import orjson
from pydantic import Base64Bytes, Field, TypeAdapter, ValidationError, model_validator
from safetensors import SafetensorError

from querist import limits
from querist.engine import migrations
from querist.engine.definition import Definition
from querist.engine.migrations import FORMAT_VERSION
from querist.errors import Invalid, TooLarge
from querist.features.arrays import unpack
from querist.quality.table.certificate import Certificate
from querist.schemas.models import StoredVersion
from querist.sessions.documents import BlankRow, Confidence, DocumentId, FileDocument, Layout
from querist.sessions.settings import ENDPOINT_NAME, Strict
from querist.sessions.votes import LABEL_KINDS, EventKind

GZIP = 16 + zlib.MAX_WBITS
PIECE = 2**18  # bytes unpacked at a time
MODEL_PIECE = 2**20  # bytes in each piece of a saved version but its last
Count = Annotated[int, Field(ge=0, lt=10**14)]  # Lua writes 14 digits
ClassKeys = Annotated[str, Field(pattern=r"^([0-9]{1,9}(,[0-9]{1,9})*)?$")]


class Header(Strict):
    type: Literal["querist-archive"] = "querist-archive"
    format: int = FORMAT_VERSION
    id: str
    definition: Definition
    width: str  # what kind of vectors the documents have
    fitted: Count  # pool rows that the features are fitted to
    queried: bool
    encoders: tuple[str, ...] = ()  # pinned
    layouts: list[Layout] = Field(default_factory=list)  # of its files, newest first
    files: dict[str, str] = Field(default_factory=dict)  # their names, by checksum
    versions: Count = 0  # of the model that were ever saved

    @model_validator(mode="after")
    def _classes_have_keys(self) -> Self:
        if not self.definition.is_consistent:
            raise ValueError("the classes and their keys do not pair up")
        return self


class StoredRecord(FileDocument):
    id: DocumentId
    arrived: Count | None = None  # how many pool rows there were, if it did not take the next
    apart: list[DocumentId] = Field(default_factory=list)  # records that a person said are another paper


class StoredPaper(StoredRecord):
    duplicates: list[StoredRecord] = Field(default_factory=list)
    maybe: list[DocumentId] = Field(default_factory=list)  # documents that may be the same paper


class Blank(Strict):
    type: Literal["blank"] = "blank"
    arrived: Count
    content: BlankRow


class Row(Strict):
    """Pool rows count up from 0, and test rows down from -1."""

    type: Literal["row"] = "row"
    row: int
    document: StoredPaper | None  # None if it was deleted


class Event(Strict):
    type: Literal["event"] = "event"
    step: Count
    row: int
    annotator: str
    kind: EventKind
    classes: ClassKeys
    reason: str
    milliseconds: Count
    id: DocumentId
    confidence: Confidence | None = None
    note: str | None = Field(None, max_length=limits.NOTE_CHARACTERS)  # empty if its document was deleted


class Served(Strict):
    """Why a query that has no answer yet was asked."""

    type: Literal["served"] = "served"
    row: int
    reason: str


class Kept(Strict):
    """A document that came through `keep`."""

    type: Literal["kept"] = "kept"
    row: int = Field(ge=0)


class Sent(Strict):
    """A document that a language model was paid for."""

    type: Literal["sent"] = "sent"
    row: int = Field(ge=0)
    endpoint: str = Field(pattern=ENDPOINT_NAME)
    outcome: str
    unlogged: tuple[ClassKeys, Confidence | None] | None = None  # its answer, if the log has yet to get it


class Usage(Strict):
    """One count of the calls to an endpoint, such as their tokens."""

    type: Literal["usage"] = "usage"
    name: str  # "endpoint:count"
    value: Count


class Certified(Strict):
    """The certificate of `finish`, as it is stored."""

    type: Literal["certificate"] = "certificate"
    content: Base64Bytes


class Model(Strict):
    """A saved version. Its pieces follow it."""

    type: Literal["model"] = "model"
    record: StoredVersion


class ModelPiece(Strict):
    type: Literal["piece"] = "piece"
    version: int
    content: Base64Bytes


class End(Strict):
    type: Literal["end"] = "end"
    lines: int  # before this one


Record = Row | Blank | Event | Served | Kept | Sent | Usage | Certified | Model | ModelPiece
_LINE: TypeAdapter[Record | End] = TypeAdapter(Annotated[Record | End, Field(discriminator="type")])


def line(record: Header | Record | End) -> bytes:
    return record.model_dump_json().encode() + b"\n"


def row_line(row: int, document: bytes | None) -> bytes:
    """A `Row` from the stored JSON, which need not be parsed."""
    return b'{"type":"row","row":%d,"document":%b}\n' % (row, document or b"null")


def damaged(why: str) -> Invalid:
    return Invalid(f"This is not a whole Querist archive: {why}. Use a file as `querist backup` wrote it.")


class Writer:
    def __init__(self) -> None:
        self._gzip, self._lines = zlib.compressobj(3, wbits=GZIP), 0

    def write(self, lines: list[bytes]) -> bytes:
        self._lines += len(lines)
        return self._gzip.compress(b"".join(lines))

    def close(self) -> bytes:
        return self.write([line(End(lines=self._lines))]) + self._gzip.flush()


class Reader:
    """Checks the records against each other as they come, so that none can harm a session."""

    def __init__(self) -> None:
        self.header: Header | None = None
        self.rows = self.tests = 0
        self._gzip, self._rest = zlib.decompressobj(GZIP), bytearray()
        self._bytes = self._lines = self._events = self._step = 0
        self._ended = False
        self._gone: dict[int, bool] = {}  # row without a document -> whether the log has deleted it yet
        self._missing: dict[int, int] = {}  # saved version -> its bytes that are still to come
        self._older_log: migrations.Log | None = None

    def read(self, packed: bytes) -> Iterator[list[Record]]:
        """Batches of bounded size, however well `packed` is compressed."""
        while piece := self._unpack(packed):
            packed = self._gzip.unconsumed_tail
            self._rest += piece
            self._bytes += len(piece)
            if self._bytes > limits.ARCHIVE_BYTES or len(self._rest) > 2 * limits.BODY_BYTES:
                raise TooLarge(
                    f"The archive unpacks to over {limits.ARCHIVE_BYTES:,} bytes, or has a line of over "
                    f"{2 * limits.BODY_BYTES:,}. Export the labels and import the documents instead."
                )
            if b"\n" in piece:
                *lines, self._rest = self._rest.split(b"\n")
                yield [record for each in lines for record in self._parse(each)]

    def close(self) -> Header:
        if not (self.header and self._ended and self._gzip.eof) or self._rest:
            raise damaged("it is cut short")
        if not all(self._gone.values()) or self.header.fitted > self.rows:
            raise damaged("documents are missing")
        if any(self._missing.values()) or self.header.definition.settings.serving not in (
            "latest",
            *self._missing,
        ):
            raise damaged("a saved version of the model is missing")
        if self.rows and not self.header.fitted:
            raise damaged("`fitted` is 0")
        return self.header

    def _unpack(self, packed: bytes) -> bytes:
        try:
            piece = self._gzip.decompress(packed, PIECE)
        except zlib.error:
            raise damaged("it is not gzip, or its checksum is wrong") from None
        if self._gzip.unused_data:
            raise damaged("something follows its end")
        return piece

    def _parse(self, text: bytearray) -> list[Record]:
        self._lines += 1
        try:
            fields = orjson.loads(text)
            if not self.header:
                self.header = _header(fields)
                self._older_log = migrations.Log() if self.header.format < FORMAT_VERSION else None
                return []
            if self._older_log and migrations.is_obsolete(fields):
                return []
            record = _LINE.validate_python(fields)
        except (orjson.JSONDecodeError, ValidationError):
            raise damaged(f"line {self._lines:,} cannot be read") from None
        if self._ended or not self._fits(record, self.header.definition):
            raise damaged(f"line {self._lines:,} does not fit the lines before it")
        if isinstance(record, End):
            return [Event(**each) for each in self._older_log.further_events()] if self._older_log else []
        if self._older_log and isinstance(record, Event):
            return [Event(**self._older_log.event(dict(record)))]
        return [record]

    def _fits(self, record: Record | End, definition: Definition) -> bool:
        if isinstance(record, End):
            self._ended = True
            return record.lines == self._lines - 1
        if isinstance(record, Row):
            return self._take_row(record)
        if isinstance(record, Model):
            return self._take_model(record.record, definition)
        if isinstance(record, Usage | Blank):
            return True
        if isinstance(record, Certified):
            return _is_certificate(record.content, self.rows)
        if isinstance(record, ModelPiece):
            left = self._missing.get(record.version, 0)
            self._missing[record.version] = left - len(record.content)
            return 0 < len(record.content) == min(left, MODEL_PIECE)
        if not -self.tests <= record.row < self.rows or self._gone.get(record.row):
            return False
        return self._take_event(record, definition) if isinstance(record, Event) else True

    def _take_row(self, record: Row) -> bool:
        expected = self.rows, -1 - self.tests
        self.rows += record.row >= 0
        self.tests += record.row < 0
        if not record.document:
            self._gone[record.row] = False
        return record.row in expected

    def _take_model(self, saved: StoredVersion, definition: Definition) -> bool:
        assert self.header
        new = saved.version not in self._missing and 0 < saved.version <= self.header.versions
        self._missing[saved.version] = saved.size
        known = len(saved.class_keys) == len(saved.classes) and set(saved.class_keys) <= definition.every_key
        return new and known and 0 < saved.bytes < saved.size and len(self._missing) <= limits.VERSIONS

    def _take_event(self, event: Event, definition: Definition) -> bool:
        in_order = event.step in (self._step, self._events)
        self._step, self._events = event.step, self._events + 1
        if event.kind == "delete":
            if event.row not in self._gone:
                return False
            self._gone[event.row] = True
        try:
            definition.read(event.classes)
        except KeyError:
            return False
        one_class = event.classes.isdigit() or len(definition.decode(event.classes)) == 1
        return in_order and (event.kind not in LABEL_KINDS or definition.settings.multi_label or one_class)


def _is_certificate(content: bytes, rows: int) -> bool:
    head, _, arrays = content.partition(b"\n")
    if not re.fullmatch(rb"[0-9]{1,9} \w{1,64}", head):
        return False
    try:
        return head.endswith(b" none") or Certificate.load(unpack(arrays)).fits(rows)
    except (SafetensorError, KeyError, TypeError, ValueError):
        return False


def _header(fields: Any) -> Header:
    if not isinstance(fields, dict) or fields.get("type") != Header.model_fields["type"].default:
        raise damaged("it has no header")
    if fields.get("format") not in range(1, FORMAT_VERSION + 1):
        raise Invalid(
            f"This archive has format {fields.get('format')!r:.20}, and this Querist reads formats up to "
            f"{FORMAT_VERSION}. Nothing was changed. Use the version that wrote it, or a later one."
        )
    if fields["format"] < FORMAT_VERSION:
        fields["definition"] = migrations.definition(fields.get("definition"))
    return Header.model_validate(fields)
