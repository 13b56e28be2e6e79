"""Which workers are alive, what they have in memory, and which tasks are waiting to be sent again."""

from collections.abc import Sequence

import orjson

from querist.store.layout import ASKING, DIRTY, LINKED, ROUNDS_QUEUE, UNASSESSED, UNPREPARED, WORKERS, Keys
from querist.store.worker_store import WorkerStore

NO_SESSION = Keys("")
LISTED = {"round": DIRTY, "plan_features": UNPREPARED}  # task -> the set of sessions that need it
TIMED = {"assess": UNASSESSED, "sync": LINKED}  # task -> the sessions by when it is due


def own_queue(name: str) -> str:
    return f"{ROUNDS_QUEUE}:{name}"


def presence_channel(worker: str) -> str:
    """What the worker "queue:name" subscribes to for as long as its process lives."""
    return f"querist:presence:{worker}"


class Presence:
    """Shows that a worker is there while it is too busy for its heartbeat. Nothing is published to it."""

    def __init__(self, store: WorkerStore, queue: str, name: str) -> None:
        self._redis, self._channel = store.redis, presence_channel(f"{queue}:{name}")
        self._subscription = store.redis.pubsub()

    def keep(self) -> None:
        """Subscribe, unless the Redis that is now the primary knows of the subscription."""
        if not self._redis.pubsub_numsub(self._channel)[0][1]:
            self._subscription.reset()
            self._subscription.subscribe(self._channel)


def beat(store: WorkerStore, queue: str, name: str, increments: dict[str, float]) -> None:
    store.script("beat", NO_SESSION, f"{queue}:{name}", orjson.dumps(increments))


def leave(store: WorkerStore, queue: str, name: str) -> None:
    store.redis.zrem(WORKERS, f"{queue}:{name}")
    store.redis.unlink(own_queue(name))


def sweep(store: WorkerStore) -> None:
    """Queue the tasks that are due, and those that were lost with a message or a worker."""
    now = store.redis.time()
    due = [(task, key, store.redis.smembers(key)) for task, key in LISTED.items()]
    due += [
        (task, key, store.redis.zrangebyscore(key, 0, now[0] * 1000 + now[1] // 1000))
        for task, key in TIMED.items()
    ]
    for task, key, sessions in due:
        for session in sessions:
            store.script("sweep", Keys(session.decode()), task, key)
    for session in store.redis.smembers(ASKING):
        store.script("llm", Keys(session.decode()), "advance", "", "")


def restore_derived_state(store: WorkerStore) -> None:
    """Ask for work on each session that lacks derived state, and is not listed for it."""
    for session in store.sessions():
        status = store.status(session)
        store.script("wake", Keys(session), "index")
        if (
            status
            and not status.ready
            and not any(store.redis.sismember(key, session) for key in LISTED.values())
        ):
            store.script("wake", Keys(session), "prepare")


def still_warm_here(store: WorkerStore, name: str, sessions: Sequence[str]) -> list[bool]:
    """For each session, whether its rounds still go to this worker."""
    batch = store.redis.pipeline(transaction=False)
    for session in sessions:
        batch.hget(Keys(session).ranking, "worker")
    return [worker == name.encode() for worker in batch.execute()]


def note_eviction(store: WorkerStore, name: str, session: str) -> None:
    store.script("evicted", Keys(session), name)
