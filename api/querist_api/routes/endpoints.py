"""OpenAI-compatible servers, and the preview of a language model's labels."""

from typing import Annotated

from fastapi import Path

from querist.errors import Conflict, Invalid
from querist.schemas.endpoints import Endpoint, EndpointList, NewEndpoint
from querist.schemas.llm import LlmPreview
from querist.sessions.settings import ENDPOINT_NAME, Llm
from querist.store import endpoints, sessions
from querist_api.auth import Admin, SessionId, make_router

router = make_router("/v1", "endpoints")
Name = Annotated[str, Path(pattern=ENDPOINT_NAME)]


@router.put("/endpoints/{name}")
async def register_endpoint(name: Name, body: NewEndpoint, caller: Admin) -> Endpoint:
    """Replaces any of that name, with its key. Nothing is sent to it until a session names it."""
    caller.check_unlimited()
    return await endpoints.register(caller.store, name, body, caller.services.settings.secret)


@router.get("/endpoints")
async def list_endpoints(caller: Admin) -> EndpointList:
    return EndpointList(endpoints=await endpoints.every(caller.store))


@router.delete("/endpoints/{name}", status_code=204)
async def delete_endpoint(name: Name, caller: Admin) -> None:
    """Ends all calls to it. Sessions that name it show an error."""
    caller.check_unlimited()
    await endpoints.delete(caller.store, name)


@router.post("/sessions/{session}/llm/preview")
async def preview_llm(session: SessionId, caller: Admin, body: Llm | None = None) -> LlmPreview:
    """Labels ten rows, out of the budget. Without a body it uses the session's `llm`."""
    status = await sessions.status(caller.store, session)
    if not (llm := body or status.definition.settings.llm):
        raise Invalid("Give the `endpoint` and the `budget` to preview: the session has no `llm`.")
    await endpoints.require(caller.store, llm.endpoint)
    if not (status.counters["pool"] and status.definition.settings.has_choice):
        raise Conflict("A preview needs documents, and classes to choose between. Add those first.")
    result = await caller.services.tasks.call("preview_llm", session, llm=llm.model_dump())
    return LlmPreview(**result.value)
