"""Saved versions of the model, and the model file."""

import secrets
from datetime import UTC, datetime, timedelta
from typing import Any

from fastapi import Response
from fastapi.responses import StreamingResponse

from querist import limits
from querist.errors import Invalid, Refitting, Unavailable
from querist.schemas.models import (
    Comparison,
    ModelName,
    NewVersion,
    StoredVersion,
    Version,
    VersionNumber,
    Versions,
)
from querist.store import downloads, models, sessions
from querist.store.store import Session
from querist_api.auth import Caller, SessionId, Writer, make_router
from querist_api.polling import waiting
from querist_api.predictor import saved_version, until_learnt
from querist_api.streams import attachment, documented, stream

router = make_router("/v1/sessions/{session}", "models")
BINARY = "application/octet-stream"
REFIT_SECONDS = 80  # that a request waits for a refit; with its other waits, within the client's timeout
CLOCK_SKEW = timedelta(minutes=1)  # how far the caller's "now" may be ahead of ours


@router.post("/models", status_code=201)
async def save_model(session: SessionId, caller: Writer, body: NewVersion | None = None) -> Version:
    """Save the newest model, or that of an earlier point of the log, as a version that never changes."""
    found, body = await caller.session(session), body or NewVersion()
    seq, before = await _point(caller, found, body)
    await until_learnt(caller.services, session, limits.WAIT_SECONDS, encoded=True)
    key, request = await caller.once()
    once = key or secrets.token_hex(12), request
    wanted = {"name": body.name, "seq": seq, "before": before and before.isoformat()}
    version = await _without_deleted(caller, "save_model", session, once=once, **wanted)
    return _shown(found, await models.find(caller.store, found.keys, version))


async def _without_deleted(caller: Caller, task: str, session: str, **arguments: Any) -> Any:
    """The result of a task that makes a model file. After a deletion, that waits for a refit."""
    logged = (await sessions.status(caller.store, session)).seq
    async with waiting(caller.services, session, REFIT_SECONDS) as patience:
        while True:
            try:
                return (await caller.services.tasks.call(task, session, logged=logged, **arguments)).value
            except Refitting:
                if error := (await sessions.status(caller.store, session)).errors.get("features"):
                    raise Unavailable(error) from None
                if not patience.left:
                    raise
            await patience.pause()


async def _point(caller: Caller, session: Session, body: NewVersion) -> tuple[int | None, datetime | None]:
    """The earlier point that is asked for, if any, as a cursor of the log and as a time."""
    if body.before:
        if body.before > datetime.now(UTC) + CLOCK_SKEW:
            raise Invalid("That time is in the future. Choose an earlier one, or leave it out.")
        return await models.events_before(caller.store, session, body.before), body.before
    if body.seq and body.seq > (length := (await sessions.status(caller.store, session.id)).seq):
        raise Invalid(f"The log has only {length:,} events, so it has no point {body.seq:,}.")
    return body.seq, await models.time_after(caller.store, session, body.seq) if body.seq else None


@router.get("/models")
async def list_models(session: SessionId, caller: Writer) -> Versions:
    found = await caller.session(session)
    saved = [_shown(found, each) for each in await models.versions(caller.store, found)]
    return Versions(models=saved, serving=found.definition.settings.serving)


@router.get("/models/{version}")
async def get_model(session: SessionId, version: VersionNumber, caller: Writer) -> Version:
    found = await caller.session(session)
    return _shown(found, await models.find(caller.store, found.keys, version))


@router.delete("/models/{version}", status_code=204)
async def delete_model(session: SessionId, version: VersionNumber, caller: Writer) -> None:
    await models.delete(caller.store, await caller.session(session), version)


@router.get("/models/{first}/compare/{second}")
async def compare_models(
    session: SessionId, first: ModelName, second: ModelName, caller: Writer
) -> Comparison:
    """The share of the pool on which two models differ, and their scores on the same audits."""
    found = await caller.session(session)
    pair = [await saved_version(caller.store, found, model) for model in (first, second)]
    named = [saved and (saved.version, saved.token) for saved in pair]
    return Comparison(**(await caller.services.tasks.call("compare_models", session, pair=named)).value)


@router.get("/model", response_class=StreamingResponse, responses=documented(BINARY))
async def export_model(session: SessionId, caller: Writer, model: ModelName | None = None) -> Response:
    """A file for `querist.load_model`: by default, of the model that is served."""
    found = await caller.session(session)
    if saved := await saved_version(caller.store, found, model):
        pieces = models.pieces(caller.store, found.keys, saved, saved.bytes)
        return await stream(f"{session}-model-{saved.version}.safetensors", BINARY, pieces)
    content = await downloads.take(caller.store, *await _without_deleted(caller, "export_model", session))
    return Response(content, media_type=BINARY, headers=attachment(f"{session}-model.safetensors"))


def _shown(session: Session, saved: StoredVersion) -> Version:
    return Version(**dict(saved) | {"served": saved.version == session.definition.settings.serving})
