"""Label Studio's HTTP API."""

import ssl
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any, Self, TypeVar, cast

import httpx
import orjson
from pydantic import TypeAdapter, ValidationError

from querist.errors import Invalid
from querist.integrations.label_studio.replies import (
    Access,
    Annotation,
    ImportBegun,
    Imported,
    ImportStatus,
    Listing,
    Project,
    RemoteTask,
    Webhook,
)

T = TypeVar("T")
PAGE = 100
TIMEOUT = httpx.Timeout(30, connect=5)
EVENTS = "ANNOTATION_CREATED ANNOTATIONS_CREATED ANNOTATION_UPDATED ANNOTATIONS_DELETED TASKS_DELETED"
ADVICE = {
    401: "Connect with a valid token; a legacy token works only where the organisation allows those.",
    404: "Check the address and the project's number.",
}
IMPORT_ADVICE = "Check that the labelling config needs no field that the documents lack."
_certificates = cache(ssl.create_default_context)
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


class Refused(Invalid):
    """Label Studio answered, and did not do it."""

    def __init__(self, message: str, code: int) -> None:
        super().__init__(message)
        self.code = code


class LabelStudioApi:
    """A client that follows no redirect and uses no proxy, so the token goes to the given address alone."""

    def __init__(self, url: str, token: str) -> None:
        self.url, self._token = url, token
        self._personal = token.count(".") == 2  # a JWT, traded for access tokens that last five minutes
        self._authorization = "" if self._personal else f"Token {token}"
        self._http = httpx.AsyncClient(base_url=url, timeout=TIMEOUT, verify=_certificates(), trust_env=False)
        self.clock = datetime.now(UTC)  # Label Studio's, as of its last reply

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._http.aclose()

    async def project(self, id: int) -> Project:
        return await self._call(Project, "GET", f"/api/projects/{id}/")

    async def create_project(self, **settings: Any) -> Project:
        return await self._call(Project, "POST", "/api/projects/", json=settings)

    async def change_project(self, id: int, **settings: Any) -> Project:
        return await self._call(Project, "PATCH", f"/api/projects/{id}/", json=settings)

    async def changed_tasks(self, project: int, since: datetime | None) -> AsyncIterator[list[RemoteTask]]:
        """Paged by id, so that changes meanwhile cannot push a task out of sight."""
        recent = [_above("updated_at", "Datetime", f"{since:%Y-%m-%dT%H:%M:%S.%fZ}")] if since else []
        last = 0
        while True:
            filters = {"conjunction": "and", "items": [_above("id", "Number", last), *recent]}
            listing = await self._list(project, filters=filters)
            yield listing.tasks
            if len(listing.tasks) >= listing.total:
                return
            last = listing.tasks[-1].id

    async def tasks(self, project: int, ids: Sequence[int]) -> list[RemoteTask]:
        """Those that exist."""
        found: list[RemoteTask] = []
        while wanted := list(ids[:PAGE]):
            listing = await self._list(project, selectedItems={"all": False, "included": wanted})
            found += listing.tasks
            cut_short = len(listing.tasks) < listing.total  # the server has a smaller page size
            ids = sorted(set(ids) - ({task.id for task in listing.tasks} if cut_short else set(wanted)))
        return found

    async def add_tasks(self, project: int, tasks: list[dict[str, Any]]) -> Imported | ImportBegun:
        path, either = f"/api/projects/{project}/import", cast(Any, ImportBegun | Imported)
        reply: Imported | ImportBegun = await self._call(
            either, "POST", path, json=tasks, params={"return_task_ids": 1}
        )
        return reply

    async def import_status(self, project: int, id: int) -> ImportStatus:
        return await self._call(ImportStatus, "GET", f"/api/projects/{project}/imports/{id}/")

    async def add_webhook(self, project: int, url: str, secret: str) -> int:
        """In place of any earlier one to that address."""
        for old in await self._call(list[Webhook], "GET", "/api/webhooks/", params={"project": project}):
            if old.url == url:
                await self.delete("webhooks", old.id)
        webhook = {
            "project": project,
            "url": url,
            "headers": {"Authorization": f"Bearer {secret}"},
            "send_payload": False,
            "send_for_all_actions": False,
            "actions": EVENTS.split(),
        }
        return (await self._call(Webhook, "POST", "/api/webhooks/", json=webhook)).id

    async def delete(self, kind: str, id: int) -> None:
        try:
            await self._call(object, "DELETE", f"/api/{kind}/{id}/")
        except Refused as error:
            if error.code != 404:
                raise

    async def _list(self, project: int, **query: Any) -> Listing:
        params = {
            "project": project,
            "page_size": PAGE,
            "fields": "all",
            "include": ",".join(
                RemoteTask.model_fields | Annotation.model_fields
            ),  # it applies at each level
            "resolve_uri": 0,
            "query": orjson.dumps(query | {"ordering": ["tasks:id"]}).decode(),
        }
        return await self._call(Listing, "GET", "/api/tasks/", params=params)

    async def _call(self, shape: type[T], method: str, path: str, **options: Any) -> T:
        if self._authorization:
            try:
                return await self._send(shape, method, path, **options)
            except Refused as error:
                if error.code != 401 or not self._personal:
                    raise
        self._authorization = ""
        access = await self._send(Access, "POST", "/api/token/refresh/", json={"refresh": self._token})
        self._authorization = f"Bearer {access.access}"
        return await self._send(shape, method, path, **options)

    async def _send(self, shape: type[T], method: str, path: str, **options: Any) -> T:
        headers = {"Authorization": self._authorization} if self._authorization else {}
        try:
            response = await self._http.request(method, path, headers=headers, **options)
        except httpx.RequestError as error:
            raise Invalid(
                f"Label Studio at {self.url} does not answer ({type(error).__name__}). "
                "Check that it runs, and that Querist can reach that address."
            ) from None
        if not response.is_success:
            raise Refused(
                f"Label Studio at {self.url} answered {response.status_code} to {method} {path}. "
                + self._cause(response, path),
                response.status_code,
            )
        with suppress(KeyError, ValueError):
            self.clock = parsedate_to_datetime(response.headers["date"])
        try:
            reply: T = _adapter(shape).validate_json(response.content or b"null")
        except ValidationError:
            raise Invalid(f"{self.url} does not answer as Label Studio does. Check the address.") from None
        return reply

    def _cause(self, response: httpx.Response, path: str) -> str:
        if response.is_redirect:
            return "Redirects are not followed: give its final address."
        if advice := ADVICE.get(response.status_code):
            return advice
        if response.is_client_error and path.endswith("/import"):  # its reply would quote a document
            return IMPORT_ADVICE
        with suppress(ValueError, AttributeError):
            reply = response.json()
            if response.is_client_error and (said := reply.get("validation_errors") or reply.get("detail")):
                return f"It says: {str(said).replace(self._token, '...'):.300}"
        return "See its log."


def _above(column: str, kind: str, value: object) -> dict[str, Any]:
    return {"filter": f"filter:tasks:{column}", "operator": "greater", "type": kind, "value": value}
