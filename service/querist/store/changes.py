"""Changing a session's settings and classes."""

from typing import Any

import orjson

from querist.engine.definition import Definition
from querist.engine.methods import check_size
from querist.errors import Conflict, Invalid
from querist.schemas.sessions import ClassChange
from querist.store import batches, sessions
from querist.store.layout import Keys
from querist.store.sessions import ANY_TIME, Once
from querist.store.store import Session, Stale, Store


async def change(
    store: Store,
    id: str,
    settings: dict[str, Any],
    classes: ClassChange,
    once: Once = ANY_TIME,
    if_version: str | None = None,
) -> None:
    """Returns once the documents whose answers the change overtakes are open again."""

    async def redefine(session: Session) -> bool:
        if once[0] and await store.redis.hget(session.keys.once, once[0]) == once[1].encode():
            return True
        if if_version and if_version != session.version:
            if (await store.session(id)).version != session.version:
                raise Stale
            raise Conflict("Someone changed these settings since you read them. Load them again first.")
        old, counters = session.definition, (await sessions.status(store, id)).counters
        seq, may_repeat = await store.redis.llen(session.keys.log), not (once[0] or if_version)
        new = old.changed(
            settings, classes.rename, classes.merge, classes.splits, may_repeat=may_repeat, seq=seq
        )
        check_size(new.settings, counters["pool"])
        if (
            counters["rows"] + counters["tests"]
            and new.recipe.featurizer.vectors != old.recipe.featurizer.vectors
        ):
            raise Invalid(
                "A session with documents cannot switch between texts and vectors. Create a new one."
            )
        forget, reopening = new.features != old.features, _reopening(old, new)
        return await sessions.define(
            store, id, session.version, once, new, forget_encoders=forget, reopening=reopening
        )

    done = False
    while not done:
        done = await store.within(id, redefine)
        await batches.wait(store, Keys(id))


def _reopening(old: Definition, new: Definition) -> bytes:
    """The header of lua/reopen.lua. Empty unless a class is new or retired."""
    added = bool(new.every_key - old.every_key)
    if not added and new.retired == old.retired:
        return b""
    retired = {key: each.parts for key in new.every_key if (each := new.retired_as(key))}
    split = [key for key, parts in retired.items() if parts]
    return orjson.dumps({"split": split, "removed": sorted(retired.keys() - split), "added": added})
