"""What a language model was paid for, as records of an archive, so that a restore does not pay again."""

from collections.abc import AsyncIterator
from typing import Any

from querist.formats.archive import Sent, Usage
from querist.store.layout import Keys
from querist.store.llm import PaidAnswer, packed
from querist.store.store import Store
from querist.store.worker_store import PAGE


async def sent(store: Store, keys: Keys) -> AsyncIterator[list[Sent]]:
    answers = map(PaidAnswer.parse, await store.redis.zrange(keys.llm_answers, 0, -1))
    unlogged = {(endpoint, each.row): (each.classes, each.confidence) for endpoint, each in answers}
    page: list[Sent] = []
    async for field, outcome in store.redis.hscan_iter(keys.llm_sent, count=PAGE):
        endpoint, row = field.decode().split(":")
        page.append(
            Sent(row=row, endpoint=endpoint, outcome=outcome, unlogged=unlogged.get((endpoint, int(row))))
        )
        if len(page) == PAGE:
            yield page
            page = []
    yield page


async def usage(store: Store, keys: Keys) -> list[Usage]:
    return [Usage(name=name, value=value) for name, value in (await store.redis.hgetall(keys.llm)).items()]


def arguments(record: Sent | Usage) -> list[Any]:
    """As `restore.lua` takes it."""
    if isinstance(record, Usage):
        return [record.type, record.name, record.value]
    answer = packed(PaidAnswer(record.row, *record.unlogged)).decode() if record.unlogged else ""
    return [
        record.type,
        f"{record.endpoint}:{record.row}",
        record.outcome,
        answer and f"{record.endpoint}:{answer}",
    ]
