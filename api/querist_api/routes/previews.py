"""What a file holds, before it is uploaded."""

from dataclasses import replace
from typing import Annotated

from fastapi import Query

from querist.errors import Conflict, Invalid
from querist.formats.bodies import preview
from querist.schemas.uploads import Preview, PreviewOptions
from querist.store import uploads
from querist_api.auth import Writer, make_router
from querist_api.reading import label_source, read_body, read_options

router = make_router("/v1", "documents")
FILE_BODY = {"required": True, "content": {"application/octet-stream": {}}}


@router.post("/previews", openapi_extra={"requestBody": FILE_BODY})
async def preview_file(caller: Writer, query: Annotated[PreviewOptions, Query()]) -> Preview:
    """Reads a file as an upload would, and stores nothing."""
    if not query.session:
        options = replace(await read_options(caller, query, None), multi_label=query.multi_label)
        return (await read_body(caller, query.filename, preview, options, query.lenient))[0]
    caller.check_session(query.session)
    session = await caller.session(query.session)
    options = await read_options(caller, query, session)
    shown, upload = await read_body(caller, query.filename, preview, options, query.lenient)
    if upload:
        try:
            found = await uploads.preview(
                caller.store, session, upload, *label_source(caller, query), query.doubtful
            )
        except (Invalid, Conflict) as error:
            if not query.lenient:
                raise
            shown.problem = str(error)
        else:
            shown.outcome, shown.doubtful = found
            shown.notes = shown.outcome.notes
    return shown
