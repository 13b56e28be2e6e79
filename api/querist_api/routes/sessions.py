"""Sessions and the methods that they may name."""

from typing import Annotated, Any

from fastapi import Response
from pydantic import BaseModel, Field

from querist import limits
from querist.definition import Definition
from querist.errors import Forbidden
from querist.features.encoder import DEFAULT_ENCODER
from querist.methods import catalogue
from querist.spec import AUTO, Choice, Class, Name, Spec, Stop, Strict
from querist.store import sessions
from querist.store.grants import SESSION_ID
from querist.store.status import Status
from querist_api.access import Admin, Anyone, Caller, SessionId, Writer, make_router

router = make_router("/v1", "sessions")


class NewSession(Spec):
    id: Annotated[str, Field(pattern=SESSION_ID)]


class SessionChange(Strict):
    """A field that is left out stays as it is."""

    rename: dict[Name, Name] = Field({}, description="Old names to new")
    merge: dict[Name, Name] = Field({}, description="Each class into another")
    classes: list[Class] = Field([], max_length=limits.CLASSES, description="All of them, old and new")
    strategy: Choice = AUTO
    learner: Choice = AUTO
    features: Choice = AUTO
    instructions: str = ""
    lease_seconds: float = 600
    overlap: int = 1
    audit_share: float | None = None
    extra_audits: int = 0
    stop: Stop = Stop()


class Progress(BaseModel):
    stage: str
    done: int
    total: int


class SessionState(Spec):
    id: str
    documents: int
    pool: int
    test: int
    labelled: int
    leased: int
    ready: bool
    progress: Progress | None
    error: str | None
    failing: list[str]
    stopped: bool
    methods: dict[str, Choice]
    policy: dict[str, Any] | None


class SessionList(BaseModel):
    sessions: list[SessionState]


def show(status: Status) -> SessionState:
    counters, progress = status.counters, status.progress
    return SessionState(
        **dict(status.definition.spec),
        id=status.id,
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
        policy={name: status.memory[name] for name in ("arms", "chosen") if name in status.memory} or None,
    )


def _check_encoder(caller: Caller, features: Choice, current: Definition | None = None) -> None:
    allowed = DEFAULT_ENCODER, (current and current.recipe.featurizer.encoder) or DEFAULT_ENCODER
    if caller.grant.role != "admin" and features.parameters.get("encoder", DEFAULT_ENCODER) not in allowed:
        raise Forbidden("Only an admin may name an encoder, because the workers will load it.")


@router.post(
    "/sessions", status_code=201, responses={200: {"model": SessionState, "description": "It exists"}}
)
async def create_session(body: NewSession, caller: Writer, response: Response) -> SessionState:
    caller.check_session(body.id)
    _check_encoder(caller, body.features)
    if not await sessions.create(caller.store, body.id, Spec(**body.model_dump(exclude={"id"}))):
        response.status_code = 200
    return show(await sessions.status(caller.store, body.id))


@router.get("/sessions")
async def list_sessions(caller: Anyone) -> SessionList:
    statuses = await sessions.every_status(caller.store)
    return SessionList(sessions=[show(status) for status in statuses if caller.grant.covers(status.id)])


@router.get("/sessions/{session}")
async def get_session(session: SessionId, caller: Anyone) -> SessionState:
    return show(await sessions.status(caller.store, session))


@router.patch("/sessions/{session}")
async def change_session(session: SessionId, body: SessionChange, caller: Writer) -> SessionState:
    _check_encoder(caller, body.features, (await caller.session(session)).definition)
    settings = {name: getattr(body, name) for name in body.model_fields_set - {"rename", "merge"}}
    await sessions.change(caller.store, session, settings, body.rename, body.merge, await caller.once())
    return show(await sessions.status(caller.store, session))


@router.delete("/sessions/{session}", status_code=204)
async def delete_session(session: SessionId, caller: Admin) -> None:
    await sessions.delete(caller.store, session)


@router.get("/methods")
async def list_methods(_: Anyone) -> dict[str, list[dict[str, Any]]]:
    return catalogue()
