"""Downloads that are written as they are read."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Coroutine, Iterable
from typing import Any, TypeVar

from fastapi.responses import StreamingResponse

from querist.formats.exports import Export

T = TypeVar("T")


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


async def in_order(steps: Iterable[Coroutine[Any, Any, T]], ahead: int) -> AsyncGenerator[T, None]:
    """The steps' results, with so many further steps under way while each is used."""
    running: deque[asyncio.Task[T]] = deque()
    try:
        for step in steps:
            running.append(asyncio.create_task(step))
            if len(running) > ahead:
                yield await running.popleft()
        while running:
            yield await running.popleft()
    finally:
        for task in running:
            task.cancel()


def documented(*media_types: str) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {media_type: {} for media_type in media_types}}}
