"""Sessions and the methods that they may name."""

from typing import Annotated, Any, Literal

from fastapi import Header, Response

from querist.engine.definition import Definition
from querist.engine.methods import catalogue
from querist.errors import Forbidden
from querist.features.encoder import DEFAULT_ENCODER
from querist.features.encoder_spec import EncoderSpec
from querist.integrations.label_studio import linking
from querist.schemas.sessions import NewSession, Progress, SessionChange, SessionList, Status
from querist.sessions.settings import Choice, SessionSettings
from querist.store import sessions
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
        methods=status.definition.recipe.choices,
        encoders=[
            {"source": each.source, "revision": each.revision, "tokens": each.tokens}
            for each in map(EncoderSpec.parse, status.encoders)
        ],
        policy={name: status.memory[name] for name in ("arms", "chosen") if name in status.memory} or None,
    )


def _check_encoder(caller: Caller, features: Choice, current: Definition | None = None) -> None:
    named = features.parameters.get("encoder") or []
    allowed = {DEFAULT_ENCODER, *(current.recipe.featurizer.named_encoders if current else ())}
    if caller.permissions.role != "admin" and any(
        str(name) not in allowed for name in (named if isinstance(named, list) else [named])
    ):
        raise Forbidden("Only an admin may name an encoder, because the workers will load it.")


@router.post("/sessions", status_code=201, responses={200: {"model": Status, "description": "It exists"}})
async def create_session(body: NewSession, caller: Writer, response: Response) -> Status:
    caller.check_session(body.id)
    _check_encoder(caller, body.features)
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
    if features := body.changes.get("features"):
        _check_encoder(caller, features, (await caller.session(session)).definition)
    version = None if if_match in (None, "*") else str(if_match).removeprefix("W/").strip('"')
    await sessions.change(
        caller.store, session, body.changes, body.rename, body.merge, await caller.once(), version
    )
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
