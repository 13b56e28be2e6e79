"""Creating, reading and deleting sessions."""

import secrets
from typing import Any

from querist.engine.definition import Definition
from querist.errors import Conflict, NotFound
from querist.sessions.settings import SessionSettings
from querist.store.connection import flat
from querist.store.layout import SESSIONS, Keys
from querist.store.status import SessionStatus
from querist.store.store import Stale, Store, no_session

Once = tuple[str, str]  # an idempotency key and a hash of its request
ANY_TIME: Once = ("", "")


def definition_fields(definition: Definition) -> dict[str, Any]:
    """The definition under a new version, with the parts that scripts read spelt out."""
    settings = definition.settings
    return {
        "version": secrets.token_hex(8),
        "definition": definition.model_dump_json(),
        "serving": settings.serving,
        "seed": settings.seed,
        "llm": settings.llm.endpoint if settings.llm else "",
        "llm_budget": settings.llm.budget if settings.llm else 0,
        "overlap": settings.overlap,
        "lease_ms": round(settings.lease_seconds * 1000),
        "budget": (settings.stop.automatic and settings.stop.budget) or 0,
    }


async def create(store: Store, id: str, settings: SessionSettings) -> bool:
    """False if the same session exists."""
    definition = Definition.new(settings)
    while True:
        try:
            await define(store, id, "", ANY_TIME, definition)
            return True
        except Stale:
            pass
        try:
            existing = (await store.session(id)).definition.settings
        except NotFound:  # deleted just now
            continue
        if differing := [name for name, value in settings if getattr(existing, name) != value]:
            raise Conflict(
                f"Session {id!r} exists, and differs in {', '.join(differing)}. Change it, or use another id."
            )
        return False


async def define(
    store: Store,
    id: str,
    version: str,
    once: Once,
    definition: Definition,
    *,
    forget_encoders: bool = False,
    reopening: bytes = b"",
) -> bool:
    """False if a large write must end first. `reopening` is the header of lua/reopen.lua, if that is due."""
    fields = flat(
        definition_fields(definition) | ({"encoders": "", "encoders_rows": 0} if forget_encoders else {})
    )
    serving = definition.settings.serving
    outcome, _ = await store.run("define", Keys(id), version, *once, serving, reopening, *fields)
    if outcome == "unsaved":
        raise NotFound(f"There is no saved version {serving}. Save the model first, or serve the latest.")
    return outcome != "busy"


async def warm_up(store: Store, id: str) -> None:
    """Have a worker load the session."""
    await store.script("wake", Keys(id))


async def delete(store: Store, id: str) -> None:
    keys = Keys(id)
    if not await store.script("drop", keys, *keys.all()):
        raise no_session(id)


async def status(store: Store, id: str) -> SessionStatus:
    if found := SessionStatus.parse(id, await store.script("status", Keys(id))):
        return found
    raise no_session(id)


async def every_status(store: Store) -> list[SessionStatus]:
    ids = sorted(id.decode() for id in await store.redis.smembers(SESSIONS))
    batch = store.redis.pipeline(transaction=False)
    for id in ids:
        await store.script("status", Keys(id), client=batch)
    return [
        found
        for id, reply in zip(ids, await batch.execute(), strict=True)
        if (found := SessionStatus.parse(id, reply))
    ]
