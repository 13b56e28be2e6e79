"""Downloads that are written as they are read."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

from fastapi.responses import StreamingResponse

from querist.formats.exports import Export


def attachment(filename: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{filename}"'}


async def stream(filename: str, media_type: str, pieces: AsyncIterator[bytes]) -> StreamingResponse:
    """The first piece is made before the status is sent, so that its errors are still problems."""
    opening = await anext(pieces)

    async def whole() -> AsyncIterator[bytes]:
        yield opening
        async for piece in pieces:
            yield piece

    return StreamingResponse(whole(), media_type=media_type, headers=attachment(filename))


async def download(
    name: str, export: Export, pages: AsyncIterator[list[dict[str, Any]]]
) -> StreamingResponse:
    """The pages of records as a file. `name` has no suffix."""

    async def pieces() -> AsyncIterator[bytes]:
        async for page in pages:
            yield await asyncio.to_thread(export.write, page)
        for piece in export.writer.close():
            yield piece

    return await stream(name + export.writer.suffix, export.writer.media_type, pieces())


def documented(*media_types: str) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {media_type: {} for media_type in media_types}}}
