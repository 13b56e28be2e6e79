"""Looking at something again and again while a long call runs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

from querist.errors import QueristError

SECONDS = 0.5


@contextmanager
def polling(look: Callable[[], object]) -> Iterator[None]:
    """Calls `look` in another thread. Its failures are left for the long call to meet."""
    ended = Event()

    def run() -> None:
        while not ended.wait(SECONDS):
            with suppress(QueristError):
                look()

    thread = Thread(target=run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
    thread.join()
