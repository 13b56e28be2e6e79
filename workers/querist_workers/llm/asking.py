"""The task `querist.ask_llm`: send the planned rows, several at a time, and log the answers in batches."""

import asyncio
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import aclosing, suppress
from threading import Event
from time import monotonic

from querist.endpoints.server import CallFailed, Server
from querist.engine.llm.choice import FAILED_IN_A_ROW
from querist.errors import NotFound
from querist.sessions.votes import Outdated
from querist.store import labelling
from querist.store.connection import RedisError
from querist.store.labelling import Answer
from querist.store.lease import Lease
from querist.store.llm import Job
from querist.store.llm_status import WORK
from querist.store.store import Store
from querist_workers.context import Context
from querist_workers.llm.calls import LanguageModel, language_model

LOG_SECONDS = 10  # that an answer waits for others at most; each write to the log costs a round
LOOK_SECONDS = 0.1  # between looks for a new plan, and for answers to log


def run_calls(context: Context, session: str, token: str) -> None:
    with context.holding(context.store.lease(session, "ask_llm", token)) as lease:
        version, definition = context.store.definition(session)
        if not (model := language_model(context, session, definition)):
            lease.release()
            return
        fault = ""
        try:
            try:
                _Callers(model, lease, version).run()
            finally:
                _log_answers(model)
        except RedisError:
            raise
        except Exception as error:
            paused = isinstance(error, CallFailed) and error.pause  # the endpoint has said when to go on
            if not paused and context.store.definition(session)[0] == version:
                context.report(session, WORK, error)
            fault = error.cause if isinstance(error, CallFailed) else "error"
        model.ledger.done(lease, fault)


class _Callers:
    """Threads that each make one call after another, until the queue is empty or the endpoint fails."""

    def __init__(self, model: LanguageModel, lease: Lease, version: str) -> None:
        self._model, self._lease, self._version = model, lease, version
        self._ending = Event()
        self._planned = 0  # jobs in the latest plan
        self._answered: list[int] = []  # rows, since the last write to the log

    def run(self) -> None:
        """Returns or raises only when no call is in flight."""
        model, most, logged_at = self._model, self._model.llm.concurrency, monotonic()
        running: set[Future[None]] = set()
        with ThreadPoolExecutor(most, "llm") as threads:
            try:
                while True:
                    self._lease.allow(model.context.settings.deadline_seconds)
                    while len(running) < most and (first := self._take()):
                        running.add(threads.submit(self._keep_calling, first))
                    if not running:
                        return
                    due = 2 * len(self._answered) >= self._planned or monotonic() > logged_at + LOG_SECONDS
                    if self._answered and due:
                        self._answered, logged_at = [], monotonic()
                        _log_answers(model)
                    finished, running = wait(running, LOOK_SECONDS, FIRST_COMPLETED)
                    for each in finished:
                        each.result()
            finally:
                self._ending.set()

    def _take(self) -> tuple[Server, Job] | None:
        if self._ending.is_set() or self._model.context.stopping.is_set():
            return None
        server = self._model.server()
        if not (taken := self._model.ledger.take(self._lease, self._version, FAILED_IN_A_ROW)):
            return None
        job, self._planned = taken
        return server, job

    def _keep_calling(self, call: tuple[Server, Job] | None) -> None:
        while call:
            self._model.label(*call, queued=True)
            self._answered.append(call[1].row)
            call = self._take()


def _log_answers(model: LanguageModel) -> None:
    """Safe to repeat. Answers go by class keys and rows, so they outlast changes of classes and ids."""
    context, paid = model.context, model.ledger.unlogged()
    if not paid:
        return
    _, definition = context.store.definition(model.session)
    documents = context.store.documents(model.session, [each.row for each in paid])
    answers = [
        Answer(documents[row]["id"], "weak", definition.name(definition.decode(classes)), confidence)
        for row, classes, confidence in paid
        if row in documents and not isinstance(definition.read(classes), Outdated)
    ]

    async def write() -> None:
        async with aclosing(Store(context.settings.redis())) as store:
            await labelling.label(store, model.session, model.llm.source, answers)

    with suppress(NotFound):  # a document was deleted just now; the next attempt leaves it out
        asyncio.run(write())
        model.ledger.logged(paid)
