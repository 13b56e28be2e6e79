"""What a file holds, before it is uploaded."""

from dataclasses import replace
from typing import Annotated

from fastapi import Query

from querist.formats.bodies import preview
from querist.schemas.uploads import Preview, PreviewOptions
from querist_api.auth import Writer, make_router
from querist_api.reading import read_body, read_options

router = make_router("/v1", "documents")
FILE_BODY = {"required": True, "content": {"application/octet-stream": {}}}


@router.post("/previews", openapi_extra={"requestBody": FILE_BODY})
async def preview_file(caller: Writer, query: Annotated[PreviewOptions, Query()]) -> Preview:
    """Reads a file as an upload would, and stores nothing."""
    if query.session:
        caller.check_session(query.session)
        options = await read_options(caller, query, await caller.session(query.session))
    else:
        options = replace(await read_options(caller, query, None), multi_label=query.multi_label)
    return await read_body(caller, query.filename, preview, options, query.lenient)
