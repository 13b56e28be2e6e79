"""Tells whoever named a download how far it has come."""

from contextlib import suppress
from time import monotonic

from querist.schemas.downloads import Download
from querist.store import downloads
from querist.store.connection import RedisError
from querist.store.store import Store

SECONDS = 0.5  # between reports


class DownloadProgress:
    def __init__(self, store: Store, session: str, id: str | None) -> None:
        self._store, self._session, self._id, self._due = store, session, id, 0.0

    async def report(self, download: Download) -> None:
        if self._id and (monotonic() > self._due or download.done == download.total):
            self._due = monotonic() + SECONDS
            with suppress(RedisError):  # a full Redis must not stop a download
                await downloads.note_progress(self._store, self._session, self._id, download)
