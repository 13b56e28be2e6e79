"""Checking all of an upload before any of it is sent, and cutting it into chunks."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from orjson import Fragment
from pydantic import TypeAdapter, ValidationError

from querist.client.connection import to_json
from querist.errors import Conflict, Invalid, QueristError
from querist.sessions.documents import Document, Label, digest
from querist.sessions.settings import fold

if TYPE_CHECKING:
    from querist.formats import ReadFile

NewDocument = Document | Mapping[str, Any] | str

FIRST_CHUNK = 500  # documents: labelling can start while the rest is on its way
CHUNK = 5_000
CHUNK_BYTES = 8 * 2**20
BATCH = 256
_DOCUMENT = TypeAdapter(Document)


def as_documents(given: Iterable[NewDocument]) -> list[Document]:
    if isinstance(given, str | Mapping):
        raise Invalid("Give a list of documents. To send a file, use `upload`.")
    documents: list[Document] = []
    for each in given:
        try:
            documents.append(Document.model_validate({"text": each} if isinstance(each, str) else each))
        except ValidationError as error:
            first = error.errors()[0]
            raise Invalid(
                ": ".join([f"row {len(documents) + 1}", *map(str, first["loc"]), first["msg"]])
            ) from None
    return documents


def names_in(label: Label | None) -> list[str]:
    return [label] if isinstance(label, str) else label or []


def check(file: "ReadFile", classes: Sequence[str], multi_label: bool) -> None:
    """Raises what the service would raise at a later chunk, when the earlier ones are already stored."""
    known = set(map(fold, classes))
    first_with: dict[str, tuple[int, Document]] = {}
    first_label: dict[str, tuple[int, set[str]]] = {}
    for row, document in zip(file.rows, file.documents, strict=True):
        if (kind := _vector_kind(document)) != (first_kind := _vector_kind(file.documents[0])):
            raise Invalid(f"row {row} has {kind}, but row {file.rows[0]} has {first_kind}; make them alike")
        if document.id is not None:
            earlier, twin = first_with.setdefault(document.id, (row, document))
            if twin is not document and twin.content() != document.content():
                raise Conflict(
                    f"row {row}: the id {document.id!r} is also in row {earlier}, with other content; "
                    "make the ids unique, or leave them out"
                )
        if document.label is None:
            continue
        names = names_in(document.label)
        if len(names) != 1 and not multi_label:
            raise Invalid(f"row {row}: {names} is not one class; lists need a multi-label session")
        if unknown := [name for name in names if fold(name) not in known]:
            listed = ", ".join(map(repr, classes[:20])) + (", ..." if len(classes) > 20 else "")
            raise Invalid(
                f"row {row}: the label {unknown[0][:200]!r} is not one of the classes {listed}; "
                "correct it, add the class to the session, or ignore the labels"
            )
        label = set(map(fold, names))
        earlier, other = first_label.setdefault(document.id or digest(document.content()), (row, label))
        if other != label:
            raise Conflict(
                f"row {row} repeats row {earlier} with another label; give them one label, or distinct ids"
            )


def _vector_kind(document: Document) -> str:
    if isinstance(document.vector, list):
        return f"a vector of {len(document.vector)} numbers"
    return "no vector" if document.vector is None else "a sparse vector"


def explained(error: QueristError, rows: Sequence[int], sent: int) -> QueristError:
    """A chunk's refusal in terms of the whole upload, of which `sent` documents are stored."""
    message = re.sub(r"^documents\.(\d+)", lambda at: f"row {rows[sent + int(at[1])]}", str(error))
    if sent:
        message += f" The rows before row {rows[sent]} are stored; send the same again to add the rest."
    return type(error)(message)


def chunks(documents: Sequence[Document]) -> Iterator[tuple[int, bytes]]:
    """Request bodies, each with its count of documents. What fits one request stays one, and so atomic."""
    first = CHUNK if len(documents) <= CHUNK else FIRST_CHUNK
    for chunk in _cut(map(_document_json, documents), first, CHUNK):
        yield len(chunk), b'{"documents":[%b]}' % b",".join(chunk)


def batches(items: Iterable[Any]) -> Iterator[list[Fragment]]:
    """Inputs to `predict`, in lists that the service answers well within a time-out."""
    for batch in _cut(map(to_json, items), BATCH, BATCH):
        yield list(map(Fragment, batch))


def _document_json(document: Document) -> bytes:
    try:
        return _DOCUMENT.dump_json(document, exclude_unset=True)
    except ValueError:  # such as NumPy numbers in the metadata
        return to_json(document)


def _cut(items: Iterable[bytes], most: int, later: int) -> Iterator[list[bytes]]:
    """Lists bounded by count and by size."""
    chunk: list[bytes] = []
    size = 0
    for item in items:
        chunk.append(item)
        size += len(item)
        if len(chunk) == most or size >= CHUNK_BYTES:
            yield chunk
            chunk, size, most = [], 0, later
    if chunk:
        yield chunk
