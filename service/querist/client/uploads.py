"""Turning what a caller gives into documents, and cutting an upload into chunks."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

from orjson import Fragment
from pydantic import TypeAdapter, ValidationError

from querist.client.connection import to_json
from querist.errors import Invalid, QueristError
from querist.faults import describe
from querist.sessions.documents import Document, Placement
from querist.sessions.references import holds_references
from querist.sessions.uploads import comparable

if TYPE_CHECKING:
    from querist.formats import ReadFile

NewDocument = Document | Mapping[str, Any] | str

FIRST_CHUNK = 500  # documents: labelling can start while the rest is on its way
CHUNK = 5_000
CHUNK_BYTES = 8 * 2**20
# A further file, and one of references, goes in chunks this many times as large. The service matches rows by
# what a request has in common with the session, so it should see as much of the file as it can at once.
FURTHER_FILE = 20
BATCH = 256
_DOCUMENT = TypeAdapter(Document)


class Chunk(NamedTuple):
    rows: list[int]  # of its documents in the file
    body: bytes


def as_documents(given: Iterable[NewDocument]) -> list[Document]:
    if isinstance(given, str | Mapping):
        raise Invalid("Give a list of documents, or one data frame. To send a file, use `upload`.")
    documents: list[Document] = []
    for each in given:
        try:
            documents.append(Document.model_validate({"text": each} if isinstance(each, str) else each))
        except ValidationError as error:
            raise Invalid(f"row {len(documents) + 1}: {describe(error.errors())}") from None
    return documents


def explained(error: QueristError, rows: Sequence[int], first: bool) -> QueristError:
    """The refusal of a chunk with these rows, in terms of the whole upload."""
    message = re.sub(r"^documents\.(\d+)", lambda at: f"row {rows[int(at[1])]}", str(error))
    if not first:
        stored = f"The rows before row {rows[0]}" if rows else "The rows with text"
        message += f" {stored} are stored; send the same again to add the rest."
    return type(error)(message)


def chunks(file: "ReadFile", further: bool = False) -> Iterator[Chunk]:
    """What fits one request stays one, and so atomic. Rows with one id, or else one text, stay together."""
    twins: dict[tuple[str | None, str], list[tuple[int, Document, Placement | None]]] = {}
    for position, (_, document, placement) in enumerate(file.placed()):
        alike = "" if document.id else comparable(document.text) or repr(document.vector)
        twins.setdefault((document.id, alike), []).append((position, document, placement))
    groups = ([(at, _document_json(each, placed)) for at, each, placed in group] for group in twins.values())
    rest = b""
    if file.layout:
        rest = b',"layout":%b,"filename":%b' % (
            file.layout.model_dump_json().encode(),
            to_json(file.name[:255]),
        )
        further |= holds_references(file.layout)
    count = len(file.documents)
    blanks = ([(count + at, each.model_dump_json().encode())] for at, each in enumerate(file.blanks))
    scale = FURTHER_FILE if further else 1
    first = CHUNK * scale if further or count + len(file.blanks) <= CHUNK else FIRST_CHUNK
    for chunk in _cut(chain(groups, blanks), first, CHUNK * scale, CHUNK_BYTES * scale):
        documents = sorted(each for each in chunk if each[0] < count)
        body = b'{"documents":[%b]%b' % (b",".join(each for _, each in documents), rest)
        if len(documents) < len(chunk):
            body += b',"blank_rows":[%b]' % b",".join(each for at, each in chunk if at >= count)
        yield Chunk([file.rows[position] for position, _ in documents], body + b"}")


def batches(items: Iterable[Any]) -> Iterator[list[Fragment]]:
    """Inputs to `predict`, in lists that the service answers well within a time-out."""
    for batch in _cut(([each] for each in enumerate(map(to_json, items))), BATCH, BATCH, CHUNK_BYTES):
        yield [Fragment(each) for _, each in batch]


def _document_json(document: Document, placement: Placement | None) -> bytes:
    try:
        body = _DOCUMENT.dump_json(document, exclude_unset=True)
    except ValueError:  # such as NumPy numbers in the metadata
        body = to_json(document)
    return b'%b,"placement":%b}' % (body[:-1], to_json(placement)) if placement else body


def _cut(
    groups: Iterable[list[tuple[int, bytes]]], most: int, later: int, most_bytes: int
) -> Iterator[list[tuple[int, bytes]]]:
    """Lists of whole groups, bounded by count and by size."""
    chunk: list[tuple[int, bytes]] = []
    size = 0
    for group in groups:
        chunk += group
        size += sum(len(each) for _, each in group)
        if len(chunk) >= most or size >= most_bytes:
            yield chunk
            chunk, size, most = [], 0, later
    if chunk:
        yield chunk
