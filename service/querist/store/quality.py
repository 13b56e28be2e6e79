"""A session's latest quality figures and its learning curve, as the task `querist.assess` stores them."""

from typing import Any

import orjson

from querist.store.connection import flat
from querist.store.layout import Keys
from querist.store.status import SessionStatus
from querist.store.store import Store
from querist.store.worker_store import WorkerStore

Curve = dict[int, dict[str, Any]]  # points by log length


def keep(
    store: WorkerStore,
    session: str,
    version: str,
    basis: str,
    point: str,
    report: dict[str, Any],
    new: Curve,
    partial: bool,
) -> None:
    """`basis` names the curve's learner, and `point` the state assessed. `partial` asks for more points."""
    fields = {str(seq): orjson.dumps(each) for seq, each in new.items()}
    fields |= {"latest": orjson.dumps(report), "point": b"" if partial else point.encode()}
    store.script("assessed", Keys(session), version, basis, int(partial), *flat(fields))


def curve(store: WorkerStore, session: str, basis: str) -> Curve:
    """Empty if another learner made the stored one."""
    stored = store.redis.hgetall(Keys(session).quality)
    if stored.get(b"basis") != basis.encode():
        return {}
    return {int(seq): orjson.loads(point) for seq, point in stored.items() if seq.isdigit()}


async def current(store: Store, status: SessionStatus) -> bytes | None:
    """The stored report, unless the session has changed since."""
    point, report = await store.redis.hmget(Keys(status.id).quality, "point", "latest")
    return bytes(report) if point == status.point.encode() else None
