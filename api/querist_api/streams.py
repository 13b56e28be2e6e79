"""Downloads that are written as they are read."""

from collections.abc import AsyncIterator
from typing import Any

from fastapi.responses import StreamingResponse

from querist.formats.export import Format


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
    name: str, format: Format, pages: AsyncIterator[list[dict[str, Any]]]
) -> StreamingResponse:
    async def pieces() -> AsyncIterator[bytes]:
        opening: list[dict[str, Any]] = await anext(pages, [])
        yield format.head + format.body(opening, True)
        first = not opening
        async for page in pages:
            yield format.body(page, first)
            first = first and not page
        yield format.tail

    return await stream(name + format.suffix, format.media_type, pieces())


def documented(*media_types: str) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {media_type: {} for media_type in media_types}}}
