"""The sessions that a round worker keeps in memory. It is only a cache: all of it is rebuilt from Redis."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from threading import Lock
from time import monotonic

from querist.engine.prediction_task import Pin
from querist.errors import Conflict
from querist.runtime.celery_app import NotWarm
from querist.store import workers
from querist_workers.context import Context, context
from querist_workers.snapshot import Snapshot

# How long an idle session stays in memory. Longer uses more memory, and spares a returning annotator a wait.
IDLE_SECONDS = 1_800
PIN_SECONDS = 120  # how long a download's model is kept between its parts


@dataclass
class WarmSession:
    snapshot: Snapshot | None = None
    allowance: int = 0  # bytes of models that may be written to the History
    model_bytes: int = 0  # the size of the last model
    stored: Pin | None = None  # the last model that was written to the History
    last_used: float = field(default_factory=monotonic)
    in_round: bool = False
    _measured: tuple[str, int] = "", 0

    def nbytes(self) -> int:
        """The memory that its features and its History's models take."""
        if (snapshot := self.snapshot) and snapshot.point != self._measured[0]:
            self._measured = snapshot.point, snapshot.features.nbytes + snapshot.state.history.nbytes
        return self._measured[1]


class SessionCache:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._sessions: dict[str, WarmSession] = {}
        self._pins: dict[tuple[str, Pin], tuple[Snapshot, float]] = {}
        self._lock = Lock()

    def known_events(self, session: str) -> int:
        warm = self._sessions.get(session)
        return warm.snapshot.seq if warm and warm.snapshot and not warm.in_round else 0

    @contextmanager
    def checked_out(self, session: str) -> Iterator[WarmSession]:
        """Lend the session to a round. If the round fails or hangs, the next one starts from Redis."""
        with self._lock:
            warm = self._sessions.get(session)
            if not warm or warm.in_round:
                warm = self._sessions[session] = WarmSession()
            warm.in_round = True
        try:
            yield warm
        except BaseException:
            warm.snapshot = None
            raise
        finally:
            warm.in_round, warm.last_used = False, monotonic()

    def snapshot(self, session: str, version: str | None = None) -> Snapshot:
        warm = self._sessions.get(session)
        snapshot = warm and warm.snapshot
        if not warm or not snapshot or version not in (None, snapshot.version):
            raise NotWarm
        warm.last_used = monotonic()
        return snapshot

    def is_idle(self, snapshot: Snapshot) -> bool:
        """Whether no round of the session has begun since this snapshot was made."""
        warm = self._sessions.get(snapshot.session)
        return bool(warm and warm.snapshot is snapshot and not warm.in_round)

    def pinned(self, session: str, version: str, pin: Pin | None, hold: bool) -> Snapshot:
        """The model that `pin` names, or the newest. `hold` keeps it for a request's next part."""
        if pin and (held := self._pins.get((session, pin))):
            snapshot = held[0]
        else:
            snapshot = self.snapshot(session, version)
            if pin:  # the first part ran on another worker
                state, seq = snapshot.state, pin.seq
                table = state.labelled(seq)
                snapshot = replace(
                    snapshot, seq=seq, model=state.history.past(seq), labelled=table, by_version={}
                )
                if snapshot.pin != pin:
                    raise Conflict("The model was replaced during this request. Start it again.")
        if hold:
            self._pins[session, snapshot.pin] = snapshot, monotonic()
        return snapshot

    def evict(self) -> None:
        """Let go of sessions that are idle, deleted or taken over, and of the oldest beyond the budget."""
        store, name, now = self._context.store, self._context.name, monotonic()
        for pin, (_, used) in self._pins.copy().items():
            if used < now - PIN_SECONDS:
                self._pins.pop(pin)
        newest_first = sorted(self._sessions.copy().items(), key=lambda each: -each[1].last_used)
        routed_here = workers.still_warm_here(store, name, [session for session, _ in newest_first])
        room = self._context.settings.warm_megabytes * 2**20
        for rank, ((session, warm), ours) in enumerate(zip(newest_first, routed_here, strict=True)):
            room -= warm.nbytes()
            idle = now - warm.last_used
            unwanted = (rank and room < 0) or idle > IDLE_SECONDS or (not ours and idle > 1)
            if unwanted and not warm.in_round:
                self._sessions.pop(session, None)
                workers.note_eviction(store, name, session)


@cache
def session_cache() -> SessionCache:
    return SessionCache(context())
