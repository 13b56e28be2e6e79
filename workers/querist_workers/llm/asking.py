"""The task `querist.ask_llm`: send the planned rows, several at a time, and log the answers in batches."""

import asyncio
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import aclosing, suppress
from time import monotonic

from querist.endpoints.server import CallFailed
from querist.engine.llm.choice import FAILED_IN_A_ROW
from querist.errors import NotFound
from querist.sessions.votes import Outdated
from querist.store import labelling
from querist.store.connection import RedisError
from querist.store.labelling import Answer
from querist.store.lease import Lease
from querist.store.llm_status import WORK
from querist.store.store import Store
from querist_workers.context import Context
from querist_workers.llm.calls import Labelled, LanguageModel, language_model

LOG_SECONDS = 10  # that an answer waits for others at most; each write to the log costs a round
LOOK_SECONDS = 0.1  # between looks for a new plan, while fewer calls run than may


def run_calls(context: Context, session: str, token: str) -> None:
    with context.holding(context.store.lease(session, "ask_llm", token)) as lease:
        version, definition = context.store.definition(session)
        if not (model := language_model(context, session, definition)):
            lease.release()
            return
        fault = ""
        try:
            try:
                _send_all(model, lease, version)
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


def _send_all(model: LanguageModel, lease: Lease, version: str) -> None:
    """Until the queue is empty, the settings change or the endpoint fails. Calls in flight are waited for."""
    context, ledger, most = model.context, model.ledger, model.llm.concurrency
    running: set[Future[Labelled]] = set()
    planned, unlogged, logged_at = 0, 0, monotonic()
    with ThreadPoolExecutor(most, "llm") as threads:
        while True:
            lease.allow(10 * context.settings.deadline_seconds)
            while len(running) < most and not context.stopping.is_set():
                server = model.server()
                if not (taken := ledger.take(lease, version, FAILED_IN_A_ROW)):
                    break
                job, planned = taken
                running.add(threads.submit(model.label, server, job, queued=True))
            if not running:
                return
            if unlogged and (2 * unlogged >= planned or monotonic() > logged_at + LOG_SECONDS):
                _log_answers(model)
                unlogged, logged_at = 0, monotonic()
            finished, running = wait(running, LOOK_SECONDS if len(running) < most else 1, FIRST_COMPLETED)
            unlogged += len([each.result() for each in finished])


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
