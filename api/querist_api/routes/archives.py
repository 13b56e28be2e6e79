"""Backups of sessions, out and in."""

import re
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Query
from fastapi.responses import StreamingResponse

from querist.formats.archive import damaged
from querist.schemas.sessions import Status
from querist.sessions.settings import SESSION_ID
from querist.store import archives, sessions
from querist_api.auth import Admin, SessionId, make_router
from querist_api.routes.sessions import show
from querist_api.streams import attachment, documented

router = make_router("/v1", "archives")
MEDIA_TYPE = "application/octet-stream"
BODY = {"required": True, "content": {MEDIA_TYPE: {"schema": {"type": "string", "format": "binary"}}}}


@router.get("/sessions/{session}/archive", response_class=StreamingResponse, responses=documented(MEDIA_TYPE))
async def back_up_session(session: SessionId, caller: Admin) -> StreamingResponse:
    """Its settings, documents and label log, as of one moment. The session goes on serving."""
    pieces = archives.back_up(caller.store, session)
    opening = await anext(pieces)  # before the status is sent, so that its errors are still problems

    async def whole() -> AsyncIterator[bytes]:
        yield opening
        async for piece in pieces:
            yield piece

    return StreamingResponse(whole(), media_type=MEDIA_TYPE, headers=attachment(f"{session}.querist"))


@router.post("/archives", status_code=201, openapi_extra={"requestBody": BODY})
async def restore_session(
    caller: Admin, id: Annotated[str | None, Query(pattern=SESSION_ID, description="Else its own")] = None
) -> Status:
    """All of the archive or nothing. A session that exists is never overwritten."""

    def name(own: str) -> str:
        if not re.fullmatch(SESSION_ID, chosen := id or own):
            raise damaged(f"{own!r:.100} is not a session's id")
        caller.check_session(chosen)
        return chosen

    restored = await archives.restore(caller.store, caller.request.stream(), name)
    return show(await sessions.status(caller.store, restored))
