"""One worker process, on one queue, with the thread that keeps it alive in Redis and sweeps."""

import logging
import os
import socket
import sys
import warnings
from contextlib import suppress
from functools import partial
from importlib import import_module
from itertools import count
from threading import Event, Thread
from typing import Any

from celery import signals
from celery.exceptions import SecurityWarning
from celery.worker.consumer import Consumer
from celery.worker.state import maybe_shutdown

from querist.runtime.settings import Settings
from querist.store.connection import RedisError
from querist.store.fleet import Fleet
from querist.store.layout import QUEUES
from querist_workers.app import dispatch, make_app
from querist_workers.bulk import Bulk
from querist_workers.context import Context
from querist_workers.rounds import MOST_SESSIONS, Rounds
from querist_workers.syncer import start_syncing

log = logging.getLogger(__name__)
BEAT_SECONDS = 0.5
NICENESS = 10  # of bulk work, so that rounds get the cores first


class PromptConsumer(Consumer):  # type: ignore[misc]
    """Reconnects as soon as Redis is back. Celery's own pauses grow to 30 s, and no setting changes them."""

    def ensure_connected(self, conn: Any) -> Any:
        conn.ensure_connection(interval_start=0.2, interval_step=0, callback=maybe_shutdown)
        return super().ensure_connected(conn)


def run_worker(settings: Settings, queue: str) -> None:
    app = make_app(settings.redis())
    context = Context(settings, Fleet(settings.redis()), partial(dispatch, app))
    duty = Rounds(context) if queue == "rounds" else Bulk(context)
    if queue == "bulk":
        start_syncing(context)  # first, so that on Linux its thread is not niced: annotators wait for it
        os.nice(NICENESS)
    sys.setswitchinterval(0.001)  # a round must not wait 5 ms at a time for another thread

    @app.task(name=f"querist.{queue}")  # type: ignore[untyped-decorator]
    def work(session: str) -> None:
        with suppress(RedisError):  # the session stays listed, so a sweeper brings it back
            duty.work(session)

    signals.setup_logging.connect(lambda **_: None, weak=False)  # keeps Celery from replacing ours
    signals.worker_shutting_down.connect(lambda **_: context.stopping.set(), weak=False)
    warnings.simplefilter("ignore", SecurityWarning)  # about root and pickle, which is not accepted
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Celery announces a shutdown there, past the JSON logs
    name, stopped = f"{socket.gethostname()}.{os.getpid()}", Event()
    keeper = Thread(target=_keep, args=(context, duty, queue, name, stopped), daemon=True)
    keeper.start()
    if queue == "bulk":
        import_module("sklearn.utils.extmath")  # a second that the first upload would otherwise wait
    app.Worker(
        hostname=f"{queue}@{name}",
        queues=[QUEUES[queue]],
        pool="threads" if queue == "rounds" else "solo",
        concurrency=2 * MOST_SESSIONS if queue == "rounds" else 1,
        consumer_cls=PromptConsumer,
        quiet=True,
        redirect_stdouts=False,
        without_mingle=True,
        without_gossip=True,
        without_heartbeat=True,
    ).start()
    stopped.set()
    keeper.join()
    with suppress(RedisError):
        context.fleet.leave(queue, name)


def _keep(context: Context, duty: Rounds | Bulk, queue: str, name: str, stopped: Event) -> None:
    for beat in count():
        try:
            duty.keep(beat)
            context.fleet.beat(queue, name, context.recorder.drain())
            for session in context.fleet.neglected(queue):
                context.wake(queue, session)
        except RedisError:
            pass  # Celery reports the outage
        except Exception:
            log.exception("Upkeep failed.")
        if stopped.wait(BEAT_SECONDS):
            return
