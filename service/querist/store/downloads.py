"""Files that a task makes for the API to send. Too large for a result, they pass through in pieces."""

import secrets

from querist.errors import Unavailable
from querist.store.layout import DOWNLOADS
from querist.store.store import Store
from querist.store.worker_store import WorkerStore

PIECE = 2**20  # bytes; larger writes hold up everyone else
KEPT_SECONDS = 60


def put(store: WorkerStore, content: bytes) -> tuple[str, int]:
    """Store the file for a minute. Returns the token and the size that `take` needs."""
    token = secrets.token_hex(16)
    for start in range(0, len(content), PIECE):
        batch = store.redis.pipeline().rpush(DOWNLOADS + token, content[start : start + PIECE])
        batch.expire(DOWNLOADS + token, KEPT_SECONDS).execute()
    return token, len(content)


async def take(store: Store, token: str, size: int) -> bytes:
    content = bytearray()
    while len(content) < size:
        if (piece := await store.redis.lpop(DOWNLOADS + token)) is None:
            raise Unavailable("The file expired before it was sent. Try again.")
        content += piece
    return bytes(content)
