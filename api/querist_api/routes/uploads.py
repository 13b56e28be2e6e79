"""Documents in, as JSON or as a file."""

from typing import Annotated

from fastapi import Query

from querist.errors import Invalid
from querist.formats.bodies import read_upload
from querist.schemas.uploads import Added, FileOptions, Layouts
from querist.sessions.references import holds_references
from querist.store import uploads
from querist_api.auth import Predicting, SessionId, Writer, make_router
from querist_api.reading import label_source, read_body, read_options

router = make_router("/v1/sessions/{session}", "documents")
BODY = {
    "required": True,
    "content": {
        "application/json": {"schema": {"$ref": "#/components/schemas/Upload"}},
        "application/octet-stream": {"schema": {"type": "string", "format": "binary"}},
    },
}


@router.post("/documents", openapi_extra={"requestBody": BODY})
async def add_documents(session: SessionId, caller: Writer, query: Annotated[FileOptions, Query()]) -> Added:
    """`{documents: [...]}`, or a file as the raw body. Known documents get its labels and metadata."""
    kind, source = label_source(caller, query)
    found = await caller.session(session)
    upload = await read_body(caller, query.filename, read_upload, await read_options(caller, query, found))
    if kind == "verified" and any(entry.confidence is not None for entry in upload.entries):
        raise Invalid("Only weak and unverified labels have a confidence. Leave it out of verified ones.")
    return await uploads.add(caller.store, found, upload, kind, source, query.doubtful)


@router.get("/layouts")
async def list_layouts(session: SessionId, caller: Predicting) -> Layouts:
    """The columns of the session's files, by which a further file is read."""
    found = await caller.session(session)
    layouts = await uploads.remembered(caller.store, found)
    return Layouts(
        layouts=layouts,
        has_references=any(map(holds_references, layouts)),
        former_classes=found.definition.former_names,
    )
