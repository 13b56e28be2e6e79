"""Saved versions of the model. They are the user's data: nothing rebuilds them."""

from collections.abc import AsyncIterator
from datetime import UTC, datetime
from functools import lru_cache
from math import ceil
from typing import Any

from querist import limits
from querist.errors import Conflict, NotFound, Unavailable
from querist.schemas.models import StoredVersion
from querist.store import downloads
from querist.store.layout import DOWNLOADS, Keys
from querist.store.records import Entry
from querist.store.sessions import Once
from querist.store.store import Session, Stale, Store, reused_key
from querist.store.worker_store import WorkerStore


def no_version(version: int) -> NotFound:
    return NotFound(
        f"There is no saved version {version} of this session's model. Check the list of versions."
    )


@lru_cache(maxsize=256)
def parse(version: int, stored: bytes) -> StoredVersion:
    return StoredVersion.model_validate_json(stored).model_copy(update={"version": version})


async def versions(store: Store, session: Session) -> list[StoredVersion]:
    """Oldest first."""
    stored = await store.redis.hgetall(session.keys.models)
    return [parse(int(version), stored[version]) for version in sorted(stored, key=int)]


async def find(store: Store, keys: Keys, version: int) -> StoredVersion:
    if stored := await store.redis.hget(keys.models, version):
        return parse(version, stored)
    raise no_version(version)


async def pieces(store: Store, keys: Keys, saved: StoredVersion, size: int) -> AsyncIterator[bytes]:
    """The first `size` bytes of a version."""
    for index, start in enumerate(range(0, size, downloads.PIECE)):
        if (piece := await store.redis.lindex(_key(keys, saved.version), index)) is None:
            raise no_version(saved.version)
        yield piece[: size - start]


async def delete(store: Store, session: Session, version: int) -> None:
    outcome, _ = await store.run("delete_model", session.keys, version)
    if outcome == "unsaved":
        raise no_version(version)
    if outcome == "served":
        raise Conflict(
            f"Version {version} is being served, so it cannot be deleted. Serve another model first."
        )


async def events_before(store: Store, session: Session, time: datetime) -> int:
    """How many events of the label log came before `time`."""
    low, high = 0, int(await store.redis.llen(session.keys.log))
    while low < high:
        middle = (low + high) // 2
        entry = Entry.parse(await store.redis.lindex(session.keys.log, middle))
        low, high = (middle + 1, high) if entry.milliseconds < 1000 * time.timestamp() else (low, middle)
    return low


async def time_after(store: Store, session: Session, seq: int) -> datetime | None:
    """When the event that follows the first `seq` came. None if there is none yet."""
    line = await store.redis.lindex(session.keys.log, seq)
    return datetime.fromtimestamp(Entry.parse(line).milliseconds / 1000, UTC) if line else None


def token_of(store: WorkerStore, session: str, version: int) -> str:
    if stored := store.redis.hget(Keys(session).models, version):
        return parse(version, stored).token
    raise no_version(version)


def load(store: WorkerStore, session: str, version: int, token: str) -> tuple[StoredVersion, bytes]:
    """`token` tells it from a version of that number in a later session of the same id."""
    keys = Keys(session)
    key = _key(keys, version)
    content = b"".join(store.redis.lindex(key, index) or b"" for index in range(store.redis.llen(key)))
    stored = store.redis.hget(keys.models, version)
    if not stored or (saved := parse(version, stored)).token != token or saved.size != len(content):
        raise no_version(version)
    return saved, content


def already_saved(store: WorkerStore, session: str, definition_version: str, once: Once) -> int | None:
    """The version that this request has made before, if any. Raises if it may not make one."""
    return _save(store, session, definition_version, once)


def save(
    store: WorkerStore,
    session: str,
    definition_version: str,
    once: Once,
    record: StoredVersion,
    content: bytes,
) -> int:
    """Stages the bytes in a list that expires, then makes that list the version in one step."""
    staged = DOWNLOADS + downloads.put(store, content)[0]
    try:
        length = ceil(len(content) / downloads.PIECE)
        version = _save(store, session, definition_version, once, record.model_dump_json(), staged, length)
    finally:
        store.redis.unlink(staged)
    assert version
    return version


def _save(store: WorkerStore, session: str, definition_version: str, once: Once, *file: Any) -> int | None:
    outcome, *version = store.script(
        "save_model", Keys(session), definition_version, *once, limits.VERSIONS, *file
    )
    match outcome:
        case b"stale":
            raise Stale
        case b"full":
            raise Conflict(
                f"A session keeps at most {limits.VERSIONS} versions of its model. Delete one first."
            )
        case b"reused":
            raise reused_key()
        case b"deleted":
            raise Conflict("This request has saved a version before, and that has been deleted since.")
        case b"expired":
            raise Unavailable("Storing the model took too long, and nothing was saved. Try again.")
    return int(version[0]) if version else None


def _key(keys: Keys, version: int) -> str:
    return f"{keys.model_parts}:{version}"
