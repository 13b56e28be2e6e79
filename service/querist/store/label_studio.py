"""A session's link to a Label Studio project, the tasks sent there, and the lease on changing them."""

import asyncio
import hmac
import secrets
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import datetime
from typing import Any, NamedTuple

import orjson
from pydantic import BaseModel, Field

from querist.errors import Conflict, NotFound, Unauthorized
from querist.store.api_keys import key_id
from querist.store.connection import RedisError
from querist.store.layout import Keys
from querist.store.lease import RENEW_SECONDS, Lease
from querist.store.store import Store

WORK = "label-studio"  # its name among a session's errors and in the metrics
DEADLINE_SECONDS = 900  # of one sync, which may read every task of a large project
PATIENCE_SECONDS = 45  # of a request that waits for a sync to end
# Annotators' names are stripped, so nobody can take these.
QUEUE_ANNOTATOR = " Label Studio's next"  # leases the queries that may become tasks
TASK_ANNOTATOR = " Label Studio"  # holds the documents that are out
SKIP = "skip"
_TAKEN_OVER = "The session was deleted, or another process took over its link. Try again."


class ChoiceClass(NamedTuple):
    """The class that a choice in the project's labelling config stands for."""

    key: int  # the class's, which survives renaming and merging
    shown: str  # its name when the config was last brought in line


class Link(BaseModel):
    url: str
    encrypted_token: str = ""
    token: str = Field("", repr=False, exclude=True)  # in clear, as format 1 stored it; never written
    project: int
    queue: int
    poll_seconds: float
    choices: dict[str, ChoiceClass]
    overlap: int = 1  # as last passed on to the project
    webhook: int | None = None
    webhook_error: str | None = None
    secret_hash: str = ""
    read_to: datetime | None = None  # on Label Studio's clock
    read_whole: int = 0  # this and the next two in milliseconds, on Redis's clock
    synced: int | None = None
    sent: int = 0
    unconfirmed: list[int] = []  # rows of an import that may or may not have arrived
    running_import: int | None = None  # its id, while an Enterprise edition works on it


class Task(NamedTuple):
    """A task in Label Studio, as of the last sync."""

    document: str
    row: int
    out: bool  # Label Studio still offers it to its annotators
    untouched: bool
    votes: dict[str, str]  # annotator -> class keys, or SKIP
    rejected: dict[str, str]  # annotation id -> why

    @classmethod
    def new(cls, document: str, row: int) -> "Task":
        return cls(document, row, out=True, untouched=True, votes={}, rejected={})


class Busy(Conflict):
    """Another process holds the lease on the link."""


class LinkLease:
    """The lease on a session's link, with the writes that it allows. They fail once it has expired."""

    def __init__(self, store: Store, session: str, lease: Lease, began: int) -> None:
        self.store, self.session, self.began, self._lease = store, session, began, lease

    async def renew(self) -> None:
        """Check that the lease still holds, before a step that it cannot fence."""
        if self._lease.overdue or not await self._lease.renew():
            raise Busy(_TAKEN_OVER)

    async def save(self, link: Link) -> None:
        await self._write("save", link.model_dump_json())

    async def finish(self, link: Link) -> None:
        """Clears the session's error, and sets the time of the next poll."""
        await self._write("synced", link.model_dump_json(), round(link.poll_seconds * 1000))

    async def record(self, tasks: Mapping[int, Task | None]) -> None:
        records = ((id, orjson.dumps(list(task)) if task else "") for id, task in tasks.items())
        await self._write("tasks", *(part for record in records for part in record))

    async def hold(self, rows: Iterable[int]) -> None:
        """Keeps exactly these documents from other annotators."""
        await self._write("hold", TASK_ANNOTATOR, QUEUE_ANNOTATOR, *rows)

    async def forget(self) -> None:
        await self.hold(())
        await self._write("forget")

    async def _write(self, action: str, *arguments: Any) -> None:
        if not await self.store.script("link", self._lease.keys, self._lease.token, action, *arguments):
            raise Busy(_TAKEN_OVER)


@asynccontextmanager
async def leased(store: Store, session: str, task_id: str | None = None) -> AsyncIterator[LinkLease]:
    """Hold the lease on the session's sync. A task has it already; a request waits for it."""
    await store.session(session)
    lease = Lease(store.script, Keys(session), "sync", task_id or secrets.token_hex(8))
    lease.allow(PATIENCE_SECONDS)
    while not (began := await lease.take()):
        if task_id or lease.overdue:
            raise Busy("A long sync with Label Studio is under way. Try again in a minute.")
        await asyncio.sleep(0.05)
    lease.allow(DEADLINE_SECONDS)
    taken = LinkLease(store, session, lease, began)

    async def keep_renewing() -> None:
        with suppress(Busy, RedisError):  # the next write finds out
            while True:
                await asyncio.sleep(RENEW_SECONDS)
                await taken.renew()

    renewing = asyncio.create_task(keep_renewing())
    try:
        await taken._write("begin")
        yield taken
    finally:
        renewing.cancel()
        await lease.release()


async def find(store: Store, session: str) -> Link | None:
    stored = await store.redis.get(Keys(session).label_studio)
    return Link.model_validate_json(stored) if stored else None


async def get(store: Store, session: str) -> Link:
    if link := await find(store, session):
        return link
    raise NotFound(
        f"Session {session!r} is not connected to Label Studio. Use `querist label-studio connect`."
    )


async def tasks(store: Store, session: str) -> dict[int, Task]:
    stored = await store.redis.hgetall(Keys(session).label_studio_tasks)
    return {int(id): Task(*orjson.loads(record)) for id, record in stored.items()}


async def rows(store: Store, session: str, ids: Sequence[str]) -> dict[str, int]:
    """Of those documents that exist."""
    entries = await store.redis.hmget(Keys(session).ids, ids) if ids else []
    return {id: int(entry.split()[0]) for id, entry in zip(ids, entries, strict=True) if entry}


async def hurry(store: Store, session: str) -> None:
    await store.script("hurry", Keys(session))


async def check_secret(store: Store, session: str, secret: str) -> None:
    link = await find(store, session)
    if not link or not hmac.compare_digest(key_id(secret), link.secret_hash):
        raise Unauthorized("This is not the webhook's secret. Connect the session to Label Studio again.")
