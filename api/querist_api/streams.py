"""Downloads that are written as they are read."""

from collections.abc import AsyncIterator
from typing import Any

from fastapi.responses import StreamingResponse

from querist.formats.export import Format


def attachment(filename: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{filename}"'}


async def download(
    name: str, format: Format, pages: AsyncIterator[list[dict[str, Any]]]
) -> StreamingResponse:
    """The first page is read before the status is sent, so that its errors are still problems."""
    opening: list[dict[str, Any]] = await anext(pages, [])

    async def chunks() -> AsyncIterator[bytes]:
        yield format.head + format.body(opening, True)
        first = not opening
        async for page in pages:
            yield format.body(page, first)
            first = first and not page
        yield format.tail

    return StreamingResponse(chunks(), media_type=format.media_type, headers=attachment(name + format.suffix))


def documented(*media_types: str) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {media_type: {} for media_type in media_types}}}
