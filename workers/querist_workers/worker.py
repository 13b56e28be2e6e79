"""One worker process, on the rounds queue or the bulk queue."""

import gc
import os
import sys
import warnings
from importlib import import_module
from typing import Any

from celery import signals
from celery.exceptions import SecurityWarning
from celery.worker.consumer import Consumer
from celery.worker.state import maybe_shutdown
from kombu import Exchange, Queue
from kombu.transport.redis import Channel

from querist.store.layout import ENDPOINT_QUEUE, QUEUES
from querist.store.workers import own_queue
from querist_workers.app import app
from querist_workers.context import context
from querist_workers.sweeper import Sweeper

THREADS = 256  # the most in a round worker: enough that no session waits for another's slow task
NICENESS = 10  # of bulk work, so that rounds get the cores first


class PromptConsumer(Consumer):  # type: ignore[misc]
    """Reconnects as soon as Redis is back. Celery's own pauses grow to 30 s, and no setting changes them."""

    def ensure_connected(self, conn: Any) -> Any:
        conn.ensure_connection(interval_start=0.2, interval_step=0, callback=maybe_shutdown)
        return super().ensure_connected(conn)


def run_worker(queue: str) -> None:
    shared, bulk = context(), queue == "bulk"
    queues = [QUEUES[queue]] if bulk else [QUEUES[queue], own_queue(shared.name), ENDPOINT_QUEUE]
    app.conf.task_queues = [Queue(name, Exchange(""), name) for name in queues]
    app.conf.task_acks_late = bulk  # so that a busy bulk worker leaves the next part to another
    app.loader.import_default_modules()
    # The sweeper sends lost tasks again. Kombu would try too, and with Redis away, dump them into /tmp.
    Channel.do_restore = False
    if bulk:
        os.nice(NICENESS)
        import_module("sklearn.utils.extmath")  # takes a second, which would delay the first upload
    sys.setswitchinterval(0.001)  # a round must not wait 5 ms at a time for another thread
    gc.freeze()

    sweeper = Sweeper(shared, queue)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # keeps Celery from replacing ours
    signals.worker_ready.connect(lambda **_: sweeper.start(), weak=False)
    signals.worker_shutting_down.connect(lambda **_: shared.stopping.set(), weak=False)
    warnings.simplefilter("ignore", SecurityWarning)  # about root and pickle, which is not accepted
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Celery announces a shutdown there, past the JSON logs
    worker = app.Worker(
        hostname=f"{queue}@{shared.name}",
        pool="threads",  # the main thread stays free to answer `celery inspect`
        concurrency=1 if bulk else THREADS,
        prefetch_multiplier=1,
        consumer_cls=PromptConsumer,
        quiet=True,
        redirect_stdouts=False,
        without_mingle=True,
        without_gossip=True,
    )
    worker.start()
    if sweeper.is_alive():
        sweeper.stop()
    sys.exit(worker.exitcode)  # 1 after an error that Celery cannot recover from
