"""The one lease, under which rounds, parts of bulk jobs and Label Studio syncs run (lua/lib/tasks.lua)."""

from dataclasses import dataclass
from math import inf
from time import monotonic
from typing import Any

from querist.store.connection import Scripts
from querist.store.layout import Keys

RENEW_SECONDS = 0.5


class LeaseLost(Exception):
    """Another task has taken the work over, or the work is no longer wanted."""


@dataclass(eq=False)
class Lease:
    """Scripts refuse the writes of a token that has lost its lease.

    An action gives Redis's time if it succeeds. On an asynchronous connection, await it.
    """

    script: Scripts
    keys: Keys
    work: str
    token: str
    deadline: float = inf  # on the monotonic clock

    def allow(self, seconds: float) -> None:
        """Set the deadline, after which the lease is not renewed, so that work which hangs loses it."""
        self.deadline = monotonic() + seconds

    @property
    def overdue(self) -> bool:
        return monotonic() > self.deadline

    def take(self) -> Any:
        return self._do("take")

    def renew(self) -> Any:
        return self._do("renew")

    def release(self) -> Any:
        return self._do("release")

    def _do(self, action: str) -> Any:
        return self.script("work_lease", self.keys, self.work, self.token, action)
