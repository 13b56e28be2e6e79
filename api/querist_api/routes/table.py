"""The user's own table, with a label on every row."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing
from typing import Annotated, Any

from fastapi import Query
from fastapi.responses import StreamingResponse

from querist import limits
from querist.errors import Invalid
from querist.formats.columns import ACCEPTED, DUPLICATE_OF
from querist.formats.table import Line, added_types
from querist.formats.writers import WRITERS, TableFormat
from querist.schemas.downloads import DOWNLOAD_ID, Download
from querist.store import downloads, sessions
from querist.store import table as stored
from querist.store.records import Stored
from querist_api.auth import SessionId, Writer, make_router
from querist_api.download_progress import DownloadProgress
from querist_api.predictor import Provisional, ReadyWait
from querist_api.streams import documented, in_order, stream
from querist_api.table_labels import Cells, TableLabels

router = make_router("/v1/sessions/{session}", "results")


@router.get(
    "/table",
    response_class=StreamingResponse,
    responses=documented(*(each.media_type for each in WRITERS.values())),
)
async def export_table(
    session: SessionId,
    caller: Writer,
    format: TableFormat = "csv",
    finds: Annotated[
        bool, Query(description="With the `find` setting: only the rows that were found")
    ] = False,
    precision: Annotated[
        float | None, Query(gt=0, le=1, description="Adds `querist_accepted`: whether the row meets it")
    ] = None,
    accepted: Annotated[bool, Query(description="With `precision`: only the rows that meet it")] = False,
    wait: ReadyWait = limits.WAIT_SECONDS,
    provisional: Provisional = False,
    fast: Annotated[
        bool, Query(description="Do not wait until the encoders have read the sure rows too")
    ] = False,
    download: Annotated[
        str | None, Query(pattern=DOWNLOAD_ID, description="A new id, to follow its progress by")
    ] = None,
) -> StreamingResponse:
    """Every document in upload order, with its own columns, then its label and who gave it."""
    found = await caller.session(session)
    settings = found.definition.settings
    if finds and not settings.find:
        raise Invalid("Only a session with the `find` setting has finds. Leave `finds` out.")
    if accepted and precision is None:
        raise Invalid("`accepted` needs the `precision` that the rows must meet, such as 0.95.")
    if fast and precision is not None:
        raise Invalid("`precision` needs the encoders to read every text. Leave it or `fast` out.")
    progress = DownloadProgress(caller.store, session, download)
    table = await stored.survey(caller.store, found, WRITERS[format].measures)
    labels = await TableLabels.pinned(
        caller.services, found, _rows(table.lines), precision, wait, provisional, fast
    )

    lines = table.lines
    if settings.find:
        lines = sorted(lines, key=lambda line: labels.screening(line.row) != "found")
    if finds:
        lines = [line for line in lines if labels.screening(line.row) == "found" and not line.duplicate_of]
    added, joins = labels.columns, [DUPLICATE_OF] if table.has_duplicates and not finds else []
    types = table.types | added_types(settings.multi_label)
    writer = await asyncio.to_thread(WRITERS[format], [*table.columns, *added, *joins], types)
    writer.check(len(lines), table.longest)

    def written(page: Sequence[Line], documents: dict[int, Stored], by_row: dict[int | None, Cells]) -> bytes:
        rows = []
        for line in page:
            cells, own = table.cells(line, documents), by_row.get(line.row, {})
            if cells is not None and (not accepted or own.get(ACCEPTED)):
                rows.append([*cells, *map(own.get, added), *(line.duplicate_of for _ in joins)])
        return writer.write(rows)

    async def fetch(page: Sequence[Line]) -> Any:
        return page, *await asyncio.gather(stored.read(caller.store, found, page), labels.cells(_rows(page)))

    async def report(done: int) -> None:
        figures: dict[str, Any] = {"copied": len(labels.copied), "accuracy": labels.accuracy}
        await progress.report(Download(stage="writing", done=done, total=len(lines), **figures))

    async def pieces() -> AsyncIterator[bytes]:
        done = 0
        await report(done)
        async with aclosing(
            in_order(map(fetch, stored.pages(lines, labels.page) or [[]]), labels.ahead)
        ) as pages:
            async for page, *fetched in pages:
                yield await asyncio.to_thread(written, page, *fetched)
                await report(done := done + len(page))
        await labels.close()
        rest = writer.close()
        while (last := await asyncio.to_thread(next, rest, None)) is not None:
            yield last

    version = f"-version-{labels.model}" if isinstance(labels.model, int) else ""
    response = await stream(f"{session}-table{version}.{format}", writer.media_type, pieces())
    response.headers["Querist-Model"] = str(labels.model or "none")
    if accuracy := labels.accuracy:
        response.headers["Querist-Accuracy"] = ", ".join(f"{name}={value:.4f}" for name, value in accuracy)
    return response


@router.get("/downloads/{id}")
async def get_download(session: SessionId, id: str, caller: Writer) -> Download:
    """How far the download of the table with this id has come, or else what it is waiting for."""
    await caller.session(session)
    if found := await downloads.progress(caller.store, session, id):
        return found
    stage, done, total = (await sessions.status(caller.store, session)).progress or ("preparing", 0, 0)
    return Download(stage=stage, done=done, total=total)


def _rows(lines: Sequence[Line]) -> list[int]:
    return list({line.row for line in lines if line.row is not None})
