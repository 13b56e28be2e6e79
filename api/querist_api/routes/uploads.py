"""Documents in, as JSON or as a file."""

from typing import Annotated

from fastapi import Query

from querist.errors import Invalid
from querist.formats.bodies import read_upload
from querist.schemas.uploads import Added, FileOptions, Layouts
from querist.sessions.votes import WEAK_IMPORT, is_import
from querist.store import uploads
from querist_api.auth import SessionId, Writer, make_router
from querist_api.reading import read_body, read_options

router = make_router("/v1/sessions/{session}", "documents")
KINDS: dict[str, uploads.LabelKind] = {"verified": "verified", "weak": "weak"}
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
    source = query.source or WEAK_IMPORT
    if query.source and query.labels != "weak":
        raise Invalid("Only weak labels have a source. Add `labels=weak`, or leave `source` out.")
    if is_import(source):
        raise Invalid(f"The name {source!r} stands for labels that came with documents. Use another.")
    if query.labels == "weak":
        caller.check_annotator(source)
    found = await caller.session(session)
    upload = await read_body(caller, query.filename, read_upload, await read_options(caller, query, found))
    return await uploads.add(caller.store, found, upload, KINDS.get(query.labels, "label"), source)


@router.get("/layouts")
async def list_layouts(session: SessionId, caller: Writer) -> Layouts:
    """The columns of the session's files, by which a further file is read."""
    return Layouts(layouts=await uploads.remembered(caller.store, await caller.session(session)))
