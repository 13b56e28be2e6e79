"""Checking all of an upload before any of it is sent, and cutting it into chunks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from orjson import Fragment
from pydantic import ValidationError

from querist.client.connection import to_json
from querist.documents import Document, Label
from querist.errors import Conflict, Invalid
from querist.spec import fold

NewDocument = Document | Mapping[str, Any] | str

FIRST_CHUNK = 500  # documents: labelling can start while the rest is on its way
CHUNK = 5_000
CHUNK_BYTES = 8 * 2**20
BATCH = 256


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


def check(
    documents: Sequence[Document], rows: Sequence[int], classes: Sequence[str], multi_label: bool
) -> None:
    """Raises what the service would raise at a later chunk, when the earlier ones are already stored."""
    known = set(map(fold, classes))
    first_with: dict[str, tuple[int, Document]] = {}
    width = None
    for row, document in zip(rows, documents, strict=True):
        if isinstance(document.label, list) and len(document.label) != 1 and not multi_label:
            raise Invalid(f"row {row}: {document.label} is not one class; lists need a multi-label session")
        for name in names_in(document.label):
            if fold(name) not in known:
                listed = ", ".join(map(repr, classes[:20])) + (", ..." if len(classes) > 20 else "")
                raise Invalid(
                    f"row {row}: the label {name[:200]!r} is not one of the classes {listed}; "
                    "correct it, add the class to the session, or ignore the labels"
                )
        if document.id is not None:
            earlier, twin = first_with.setdefault(document.id, (row, document))
            if twin is not document and twin.content() != document.content():
                raise Conflict(
                    f"row {row}: the id {document.id!r} is also in row {earlier}, with other content; "
                    "make the ids unique, or leave them out"
                )
        if isinstance(document.vector, list):
            width = width or len(document.vector)
            if len(document.vector) != width:
                raise Invalid(
                    f"row {row}: its vector has {len(document.vector)} numbers and the first has {width}"
                )


def chunks(documents: Sequence[Document]) -> Iterator[tuple[int, bytes]]:
    """Request bodies, each with its count of documents. What fits one request stays one, and so atomic."""
    first = CHUNK if len(documents) <= CHUNK else FIRST_CHUNK
    for chunk in _cut(documents, first, CHUNK):
        yield len(chunk), b'{"documents":[%b]}' % b",".join(chunk)


def batches(items: Iterable[Any]) -> Iterator[list[Fragment]]:
    """Inputs to `predict`, in lists that the service answers well within a time-out."""
    for batch in _cut(items, BATCH, BATCH):
        yield list(map(Fragment, batch))


def _cut(items: Iterable[Any], most: int, later: int) -> Iterator[list[bytes]]:
    """The items as JSON, in lists bounded by count and by size."""
    chunk: list[bytes] = []
    size = 0
    for item in items:
        chunk.append(to_json(item))
        size += len(chunk[-1])
        if len(chunk) == most or size >= CHUNK_BYTES:
            yield chunk
            chunk, size, most = [], 0, later
    if chunk:
        yield chunk
