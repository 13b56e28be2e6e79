"""A session's documents with their labels, read page by page for its table."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from typing import TypeVar

import orjson

from querist.formats.table import Line, Table
from querist.sessions.votes import Votes
from querist.store import batches, finding
from querist.store.records import Stored, read_votes
from querist.store.store import Session, Store

PAGE = 4_000
T = TypeVar("T")


async def survey(store: Store, session: Session, measure: bool) -> Table:
    """The columns and the order of the documents that the session has now."""
    await batches.wait(store, session.keys)
    table = Table(await finding.layouts(store, session.keys), measure, session.definition.former_names)
    await finding.visit_documents(store, session.keys, table.survey)
    blanks = await finding.blanks(store, session.keys)
    await asyncio.to_thread(table.survey_blanks, blanks)
    await asyncio.to_thread(table.close)
    return table


async def votes(store: Store, session: Session) -> AsyncIterator[tuple[int, Votes]]:
    """Of every row that has any."""
    async for row, stored in store.redis.hscan_iter(session.keys.votes, count=PAGE):
        yield int(row), read_votes(stored, session.definition)


async def read(store: Store, session: Session, lines: Sequence[Line]) -> dict[int, Stored]:
    """The lines' documents by row, without those that have been deleted."""
    rows = list({line.row for line in lines if line.row is not None})
    page = zip(rows, await store.redis.hmget(session.keys.documents, rows) if rows else [], strict=True)
    return await asyncio.to_thread(lambda: {row: orjson.loads(stored) for row, stored in page if stored})


def pages(rows: Sequence[T], size: int = PAGE) -> list[Sequence[T]]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]
