"""Documents in, as JSON or as a file."""

import asyncio
import re
from collections.abc import Callable
from typing import Annotated

import orjson
from fastapi import Query
from pydantic import ValidationError

from querist import limits
from querist.errors import Invalid, Malformed
from querist.formats import ReadFile, ReadOptions, read_bytes
from querist.schemas.uploads import Added, FileOptions, Upload
from querist.store import uploads
from querist_api.auth import SessionId, Writer, make_router
from querist_api.errors import describe

router = make_router("/v1/sessions/{session}", "documents")
ENVELOPE = re.compile(rb'\s*\{\s*"documents"\s*:')
JSON_FILE = re.compile(
    rb"[\x1f\xef\xfe\xff]|\s*\[|\s*\{.*\n\s*\{"
)  # gzip, a byte-order mark, a list, or lines


BODY = {
    "required": True,
    "content": {
        "application/json": {"schema": {"$ref": "#/components/schemas/Upload"}},
        "application/octet-stream": {"schema": {"type": "string", "format": "binary"}},
    },
}


@router.post("/documents", openapi_extra={"requestBody": BODY})
async def add_documents(session: SessionId, caller: Writer, query: Annotated[FileOptions, Query()]) -> Added:
    """`{documents: [...]}`, or a file as the raw body: CSV, TSV, XLSX, JSON, JSON Lines or lines."""
    definition = (await caller.session(session)).definition
    options = ReadOptions(
        **query.model_dump(exclude={"filename", "labels"}),
        ignore_labels=query.labels == "ignore",
        multi_label=definition.settings.multi_label,
        vectors=definition.recipe.featurizer.vectors,
        max_bytes=limits.BODY_BYTES,
        max_rows=limits.DOCUMENTS_PER_REQUEST,
    )
    body, content_type = await caller.request.body(), caller.request.headers.get("content-type")
    read, place = await asyncio.to_thread(_read, body, content_type, query.filename, options)
    added = await uploads.add(caller.store, session, read.documents, lambda index: place(read.rows[index]))
    return Added(added=added, unchanged=len(read.documents) - added, empty=read.empty)


def _read(
    body: bytes, content_type: str | None, filename: str | None, options: ReadOptions
) -> tuple[ReadFile, Callable[[int], str]]:
    """JSON that is neither a list nor lines of objects was meant to be `{documents}`, and gets its errors."""
    said_json = (content_type or "").partition(";")[0] == "application/json" and not filename
    if ENVELOPE.match(body) or (said_json and not JSON_FILE.match(body)):
        return _read_envelope(body, options), "documents.{}".format
    return read_bytes(body, content_type=content_type, filename=filename, options=options), "Row {}".format


def _read_envelope(body: bytes, options: ReadOptions) -> ReadFile:
    try:
        documents = Upload.model_validate(orjson.loads(body)).documents
    except orjson.JSONDecodeError as error:
        raise Malformed(f"The body is not valid JSON: {error}.") from None
    except ValidationError as error:
        raise Invalid(describe(error.errors())) from None
    read = ReadFile()
    for index, document in enumerate(documents):
        if not options.vectors and "text" not in document.model_fields_set:
            raise Invalid(f"documents.{index} has no `text`.")
        if options.vectors or document.text.strip():
            read.documents.append(
                document.model_copy(update={"label": None}) if options.ignore_labels else document
            )
            read.rows.append(index)
        else:
            read.empty += 1
    return read
