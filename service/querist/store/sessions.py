"""Creating, reading, changing and deleting sessions."""

import secrets
from typing import Any

import orjson

from querist.engine.definition import Definition
from querist.engine.methods import check_size, resolve
from querist.errors import Conflict, Invalid, NotFound
from querist.sessions.settings import SessionSettings
from querist.store.connection import flat
from querist.store.layout import SESSIONS, Keys
from querist.store.status import SessionStatus
from querist.store.store import Session, Stale, Store, no_session

Once = tuple[str, str]  # an idempotency key and a hash of its request
ANY_TIME: Once = ("", "")


def definition_fields(definition: Definition) -> dict[str, Any]:
    """The definition under a new version, with the parts that scripts read spelt out."""
    settings = definition.settings
    return {
        "version": secrets.token_hex(8),
        "definition": definition.model_dump_json(),
        "merged": orjson.dumps(definition.merged, option=orjson.OPT_NON_STR_KEYS),
        "seed": settings.seed,
        "overlap": settings.overlap,
        "lease_ms": round(settings.lease_seconds * 1000),
        "budget": (settings.stop.automatic and settings.stop.budget) or 0,
    }


async def create(store: Store, id: str, settings: SessionSettings) -> bool:
    """False if the same session exists."""
    fields = flat(definition_fields(Definition.new(settings)))
    while True:
        try:
            await store.run("define", Keys(id), "", *ANY_TIME, *fields)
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


async def change(
    store: Store,
    id: str,
    changes: dict[str, Any],
    rename: dict[str, str],
    merge: dict[str, str],
    once: Once = ANY_TIME,
    if_version: str | None = None,
) -> None:
    async def redefine(session: Session) -> None:
        if once[0] and await store.redis.hget(session.keys.once, once[0]) == once[1].encode():
            return
        if if_version and if_version != session.version:
            if (await store.session(id)).version != session.version:
                raise Stale
            raise Conflict("Someone changed these settings since you read them. Load them again first.")
        old, counters = session.definition, (await status(store, id)).counters
        new = old.changed(changes, rename, merge, may_repeat=not (once[0] or if_version))
        resolve(new.settings)  # refuses methods that do not work together
        check_size(new.settings, counters["pool"])
        if (
            counters["rows"] + counters["tests"]
            and new.recipe.featurizer.vectors != old.recipe.featurizer.vectors
        ):
            raise Invalid(
                "A session with documents cannot switch between texts and vectors. Create a new one."
            )
        fields = flat(definition_fields(new))
        _, summoned = await store.run("define", session.keys, session.version, *once, *fields)
        if any(summoned):
            store.wake("rounds", id)
        if new.features != old.features:
            store.wake("bulk", id)

    await store.within(id, redefine)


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
