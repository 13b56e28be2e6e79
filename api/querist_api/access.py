"""A request's key, which is checked again while the request lasts: it may be revoked meanwhile."""

from contextvars import ContextVar
from time import monotonic

from starlette.types import Scope

from querist.errors import Forbidden, QueristError, Unauthorized
from querist.schemas.keys import Permissions
from querist.store import api_keys
from querist.store.store import Store

TRUSTED_SECONDS = 0.1  # a request that takes less costs only one look at its key


class AccessEnded(Exception):
    """Carries a refusal to the middleware, past handlers that take the response to have begun."""

    def __init__(self, refusal: QueristError) -> None:
        self.refusal = refusal


class Access:
    """Of any key but the root key, which cannot be revoked."""

    def __init__(self, store: Store, key: str, scope: Scope) -> None:
        self._store, self._key, self._scope = store, key, scope
        self._checked = 0.0

    async def look_up(self) -> Permissions:
        self._checked = monotonic()
        if permissions := await api_keys.look_up(self._store, self._key):
            return permissions
        raise Unauthorized("This API key is unknown, or was revoked. Ask an admin for a new one.")

    async def confirm(self, trusted_seconds: float = TRUSTED_SECONDS) -> None:
        """Raises if the key was revoked, or has lost the request's session."""
        if monotonic() - self._checked < trusted_seconds:
            return
        permissions, session = await self.look_up(), self._scope.get("path_params", {}).get("session")
        if session and not permissions.covers(session):
            raise Forbidden(f"This key's access to session {session!r} has ended.")


current_access = ContextVar[Access | None]("current_access", default=None)
