"""What the parts of a worker process share."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Event

from querist.errors import QueristError
from querist.runtime.metrics import FAILURES, Recorder
from querist.runtime.settings import Settings
from querist.store.fleet import Fleet

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Context:
    settings: Settings
    fleet: Fleet
    wake: Callable[[str, str], None]  # queue, session
    recorder: Recorder = field(default_factory=Recorder)
    stopping: Event = field(default_factory=Event)

    def report(self, session: str, work: str, error: Exception) -> None:
        """Shows the failure in the session and in the metrics, and rests that work."""
        log.error("Session %s: %s failed.", session, work, exc_info=error)
        self.recorder.count(FAILURES, work)
        unforeseen = (
            f"The {work} work failed with {type(error).__name__}, and will be tried again. See the logs."
        )
        self.fleet.fail(session, work, str(error) if isinstance(error, QueristError) else unforeseen)
