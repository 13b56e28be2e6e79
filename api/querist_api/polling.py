"""Long polls: a call waits until its session changes, or its time is up."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from time import monotonic

from querist.errors import TooMany
from querist.store.notifications import until
from querist_api.access import current_access
from querist_api.services import Services


class Patience:
    def __init__(self, services: Services, seconds: float, pause: Callable[[float], Awaitable[None]]) -> None:
        self._services, self._deadline, self._pause = services, monotonic() + seconds, pause

    @property
    def left(self) -> bool:
        return monotonic() < self._deadline and not self._services.draining

    async def pause(self, at_most: float | None = None) -> None:
        """Wait until the session changes. Raises if the caller has lost access to it meanwhile."""
        left = self._deadline - monotonic()
        await self._pause(left if at_most is None else min(left, at_most))
        if access := current_access.get():
            await access.confirm(trusted_seconds=0)


@asynccontextmanager
async def waiting(services: Services, session: str, seconds: float) -> AsyncIterator[Patience]:
    if seconds and services.long_polls >= (most := services.settings.long_polls):
        raise TooMany(f"{most:,} calls are waiting already. Try again, or without `wait`.")
    services.long_polls += bool(seconds)
    try:
        with services.notifications.watch(session) as changed:
            yield Patience(services, seconds, lambda timeout: until(changed, timeout))
    finally:
        services.long_polls -= bool(seconds)
