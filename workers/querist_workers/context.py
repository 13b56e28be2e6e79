"""What the tasks of one worker process share."""

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from threading import Event

from querist.errors import QueristError
from querist.features.remote_encoder import Directory
from querist.runtime.metrics import FAILURES, Recorder
from querist.runtime.settings import Settings, load_settings
from querist.store import endpoints
from querist.store.lease import Lease
from querist.store.worker_store import WorkerStore

log = logging.getLogger(__name__)


class Context:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.name = f"{socket.gethostname()}.{os.getpid()}"
        self.store = WorkerStore(settings.redis())
        self.recorder = Recorder()
        self.leases: set[Lease] = set()  # those that the heartbeat renews
        self.stopping = Event()

    @contextmanager
    def holding(self, lease: Lease, deadlines: float = 1) -> Iterator[Lease]:
        """Keep the lease renewed, for at most so many times the deadline of a round."""
        lease.allow(deadlines * self.settings.deadline_seconds)
        self.leases.add(lease)
        try:
            yield lease
        finally:
            self.leases.discard(lease)

    def report(self, session: str, work: str, error: Exception) -> None:
        """Show the failure in the session and in the metrics, and pause that kind of work."""
        log.error("Session %s: %s failed.", session, work, exc_info=error)
        self.recorder.count(FAILURES, work)
        unforeseen = (
            f"The {work} work failed with {type(error).__name__}, and will be tried again. See the logs."
        )
        self.store.fail(session, work, str(error) if isinstance(error, QueristError) else unforeseen)


@cache
def context() -> Context:
    made = Context(load_settings())
    Directory.registered = partial(endpoints.server, made.store, secret=made.settings.secret)
    return made
