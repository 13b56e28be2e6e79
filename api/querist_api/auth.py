"""Who may call what, as dependencies of the routes."""

from dataclasses import dataclass
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import APIRouter, Depends, Path, Request
from fastapi.security import HTTPBearer
from pydantic import HttpUrl

from querist.errors import Forbidden
from querist.schemas.keys import Permissions, Role
from querist.sessions.documents import digest
from querist.sessions.settings import SESSION_ID
from querist.store.sessions import ANY_TIME, Once
from querist.store.store import Session, Store
from querist_api.errors import DOCUMENTED
from querist_api.json_bodies import JsonRoute
from querist_api.services import Services

SessionId = Annotated[str, Path(pattern=SESSION_ID)]


@dataclass(frozen=True)
class Caller:
    permissions: Permissions
    services: Services
    request: Request

    @property
    def store(self) -> Store:
        return self.services.store

    async def session(self, id: str) -> Session:
        return await self.store.session(id)

    def public_url(self, seen: HttpUrl | None = None) -> str:
        """The address to give to others, without a final slash. `seen` is where the caller says we are."""
        url = urlsplit(str(self.services.settings.public_url or seen or self.request.base_url))
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path.rstrip('/')}"

    def check_session(self, id: str) -> None:
        if not self.permissions.covers(id):
            raise Forbidden(f"This key is not for session {id!r}. Ask an admin for one that is.")

    def check_annotator(self, name: str) -> None:
        if self.permissions.annotator not in (None, name):
            raise Forbidden(f"This key labels as {self.permissions.annotator!r}, not as {name!r}.")

    def check_unlimited(self) -> None:
        if self.permissions.sessions is not None or self.permissions.annotator:
            raise Forbidden("This key is limited to some sessions or to one annotator. Use one that is not.")

    async def once(self) -> Once:
        key = self.request.headers.get("idempotency-key")
        return (digest(key.encode()), digest(await self.request.body())) if key else ANY_TIME


class Allowed(HTTPBearer):
    """Lets in admins and the given roles. The middleware has checked the key; the base class documents it."""

    def __init__(self, *roles: Role) -> None:
        super().__init__(scheme_name="key")
        self.roles = ("admin", *roles)

    async def __call__(self, request: Request) -> Caller:  # type: ignore[override]
        caller = Caller(request.scope["permissions"], request.app.state.services, request)
        if caller.permissions.role not in self.roles:
            raise Forbidden(
                f"This call is for the roles {', '.join(self.roles)}; the key's is {caller.permissions.role}."
            )
        if "session" in request.path_params:
            caller.check_session(request.path_params["session"])
        return caller


Admin = Annotated[Caller, Depends(Allowed())]
Writer = Annotated[Caller, Depends(Allowed("writer"))]
Labeller = Annotated[Caller, Depends(Allowed("writer", "annotator"))]
Monitor = Annotated[Caller, Depends(Allowed("monitor"))]
Predicting = Annotated[Caller, Depends(Allowed("writer", "predictor"))]
Observer = Annotated[Caller, Depends(Allowed("writer", "annotator", "monitor"))]
Anyone = Annotated[Caller, Depends(Allowed("writer", "annotator", "monitor", "predictor"))]


def make_router(prefix: str, tag: str) -> APIRouter:
    return APIRouter(prefix=prefix, tags=[tag], route_class=JsonRoute, responses=DOCUMENTED)
