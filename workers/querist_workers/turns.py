"""A worker's rounds take turns: side by side they slow each other, and a later one covers more labels."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

PATIENCE_SECONDS = 0.05  # so that a slow session does not hold up the others


class Turns:
    def __init__(self) -> None:
        self._lock = Lock()

    @contextmanager
    def take(self) -> Iterator[None]:
        held = self._lock.acquire(timeout=PATIENCE_SECONDS)
        try:
            yield
        finally:
            if held:
                self._lock.release()
