"""Files that a task makes for the API or the bulk workers, in pieces; and the progress of downloads."""

import secrets

from querist.errors import Unavailable
from querist.schemas.downloads import Download
from querist.store.layout import DOWNLOAD_PROGRESS, DOWNLOADS
from querist.store.store import Store
from querist.store.worker_store import WorkerStore

PIECE = 2**20  # bytes; larger writes hold up everyone else
KEPT_SECONDS = 60
MODEL_SECONDS = 1_800  # for which the model of a download is kept after each part


def put(store: WorkerStore, content: bytes, seconds: int = KEPT_SECONDS) -> tuple[str, int]:
    """Store the file for a while. Returns the token and the size that `take` needs."""
    token = secrets.token_hex(16)
    for start in range(0, len(content), PIECE):
        batch = store.redis.pipeline().rpush(DOWNLOADS + token, content[start : start + PIECE])
        batch.expire(DOWNLOADS + token, seconds).execute()
    return token, len(content)


def read(store: WorkerStore, token: str) -> bytes:
    """The file, which stays."""
    key = DOWNLOADS + token
    pieces = [store.redis.lindex(key, index) for index in range(store.redis.llen(key))]
    if not pieces or None in pieces:
        raise Unavailable("The model of this download has expired. Start it again.")
    return b"".join(pieces)


async def keep(store: Store, token: str, seconds: int) -> None:
    await store.redis.expire(DOWNLOADS + token, seconds)


async def note_progress(store: Store, session: str, id: str, download: Download) -> None:
    await store.redis.set(f"{DOWNLOAD_PROGRESS}{session}:{id}", download.model_dump_json(), ex=MODEL_SECONDS)


async def progress(store: Store, session: str, id: str) -> Download | None:
    stored = await store.redis.get(f"{DOWNLOAD_PROGRESS}{session}:{id}")
    return Download.model_validate_json(stored) if stored else None


async def take(store: Store, token: str, size: int) -> bytes:
    content = bytearray()
    while len(content) < size:
        if (piece := await store.redis.lpop(DOWNLOADS + token)) is None:
            raise Unavailable("The file expired before it was sent. Try again.")
        content += piece
    return bytes(content)
