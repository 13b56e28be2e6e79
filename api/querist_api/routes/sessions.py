"""Sessions and the methods that they may name."""

from typing import Annotated, Any, Literal

from fastapi import Header, Response

from querist.engine.definition import Definition
from querist.engine.methods import catalogue
from querist.errors import Forbidden
from querist.features.encoder import DEFAULT_ENCODER
from querist.features.encoder_spec import ENDPOINT, EncoderSpec
from querist.integrations.label_studio import linking
from querist.schemas.sessions import NewSession, Progress, SessionChange, SessionList, Status
from querist.sessions.settings import Choice, SessionSettings
from querist.store import endpoints, sessions
from querist.store.changes import change
from querist.store.status import SessionStatus
from querist_api.auth import Admin, Anyone, Caller, SessionId, Writer, make_router

router = make_router("/v1", "sessions")


def show(status: SessionStatus) -> Status:
    counters, progress = status.counters, status.progress
    return Status(
        **dict(status.definition.settings),
        id=status.id,
        version=status.version,
        documents=counters["pool"] + counters["test"],
        pool=counters["pool"],
        test=counters["test"],
        labelled=counters["labelled"],
        leased=status.leased,
        ready=status.ready,
        progress=Progress(stage=progress[0], done=progress[1], total=progress[2]) if progress else None,
        error=" ".join(status.errors.values()) or None,
        failing=list(status.errors),
        stopped=status.stopped,
        llm_status=status.llm,
        methods=status.definition.recipe.choices,
        encoders=[
            {"source": each.source, "revision": each.revision, "tokens": each.tokens}
            for each in map(EncoderSpec.parse, status.encoders)
        ],
        policy={name: status.memory[name] for name in ("arms", "chosen") if name in status.memory} or None,
    )


def _encoders(features: Choice | None) -> list[str]:
    named = (features and features.parameters.get("encoder")) or []
    return list(map(str, named if isinstance(named, list) else [named]))


async def _check_outside(caller: Caller, settings: dict[str, Any], current: Definition | None = None) -> None:
    """Refuse settings that load a model or call an endpoint, unless they are an admin's or unchanged."""
    encoders, llm = _encoders(settings.get("features")), settings.get("llm")
    if caller.permissions.role != "admin":
        if set(encoders) - {DEFAULT_ENCODER, *(current.recipe.featurizer.named_encoders if current else ())}:
            raise Forbidden("Only an admin may name an encoder, because the workers will load it.")
        if "llm" in settings and llm != (current.settings.llm if current else None):
            raise Forbidden("Only an admin may change `llm`, because it sends the texts to another service.")
        settings.pop("llm", None)  # so that it cannot undo what an admin changes meanwhile
    named = [name.removeprefix(ENDPOINT) for name in encoders if name.startswith(ENDPOINT)]
    for name in named + ([llm.endpoint] if llm else []):
        await endpoints.require(caller.store, name)


@router.post("/sessions", status_code=201, responses={200: {"model": Status, "description": "It exists"}})
async def create_session(body: NewSession, caller: Writer, response: Response) -> Status:
    caller.check_session(body.id)
    await _check_outside(caller, dict(body))
    if not await sessions.create(caller.store, body.id, SessionSettings(**body.model_dump(exclude={"id"}))):
        response.status_code = 200
    return show(await sessions.status(caller.store, body.id))


@router.get("/sessions")
async def list_sessions(caller: Anyone) -> SessionList:
    statuses = await sessions.every_status(caller.store)
    return SessionList(sessions=[show(status) for status in statuses if caller.permissions.covers(status.id)])


@router.get("/sessions/{session}")
async def get_session(session: SessionId, caller: Anyone) -> Status:
    return show(await sessions.status(caller.store, session))


@router.patch("/sessions/{session}")
async def change_session(
    session: SessionId,
    body: SessionChange,
    caller: Writer,
    if_match: Annotated[str | None, Header(description="The session's `version`")] = None,
) -> Status:
    changes = body.changes
    await _check_outside(caller, changes, (await caller.session(session)).definition)
    if "features" in changes and caller.permissions.role == "admin":
        await endpoints.consent(caller.store, session)
    version = None if if_match in (None, "*") else str(if_match).removeprefix("W/").strip('"')
    await change(caller.store, session, changes, body, await caller.once(), version)
    return show(await sessions.status(caller.store, session))


@router.delete("/sessions/{session}", status_code=204)
async def delete_session(
    session: SessionId, caller: Admin, label_studio: Literal["keep", "delete"] = "keep"
) -> None:
    """`label_studio=delete` first deletes the session's tasks, with their texts, in a linked project."""
    if label_studio == "delete":
        await linking.erase(caller.store, session, caller.services.settings.secret)
    await sessions.delete(caller.store, session)


@router.get("/methods")
async def list_methods(_: Anyone) -> dict[str, list[dict[str, Any]]]:
    return catalogue()
