"""The task `querist.plan_llm`: choose the next rows and their examples, or say why there are none."""

from collections.abc import Sequence
from itertools import islice
from time import thread_time

import numpy as np

from querist.engine.llm import choice
from querist.engine.llm.examples import nearest_examples
from querist.runtime.celery_app import NotWarm
from querist.store.connection import RedisError
from querist.store.lease import Lease, LeaseLost
from querist.store.llm import Job
from querist.store.llm_status import WORK
from querist_workers.cache import SessionCache
from querist_workers.context import Context
from querist_workers.llm.calls import LanguageModel, language_model
from querist_workers.snapshot import Snapshot


def run_plan(context: Context, cache: SessionCache, session: str, token: str) -> None:
    with context.holding(context.store.lease(session, "plan_llm", token), deadlines=10) as lease:
        version, definition = context.store.definition(session)
        try:
            if model := language_model(context, session, definition):
                _plan(model, cache, version, lease)
        except (NotWarm, LeaseLost):
            pass  # the sweeper asks again
        except RedisError:
            raise
        except Exception as error:
            context.report(session, WORK, error)
        lease.release()


def _plan(model: LanguageModel, cache: SessionCache, version: str, lease: Lease) -> None:
    llm, started = model.llm, thread_time()
    standing = model.ledger.standing()  # before the snapshot, so that nothing after the mark is overlooked
    status = model.context.store.status(model.session)
    snapshot = cache.snapshot(model.session, version)
    rows: list[int] = []
    if not (stop := choice.barred(model.definition.settings, llm, standing.spent, standing.failed_in_a_row)):
        wanted, stop = choice.choose(choice.table_at(snapshot.state, snapshot.seq), llm)
        unsent = model.ledger.unsent(map(int, wanted))
        rows = list(islice(unsent, choice.batch_size(llm, standing.spent)))
        if stop.cause in ("no_gain", "all_sent") and not (status and status.ready):
            stop = choice.UNDECIDED  # features are still to come
    final = not rows and not standing.busy
    jobs = with_examples(snapshot, rows)
    model.ledger.plan(
        lease, version, standing.mark, thread_time() - started, jobs, stop if final else choice.UNDECIDED
    )


def with_examples(snapshot: Snapshot, rows: Sequence[int]) -> list[Job]:
    definition = snapshot.definition
    nearest = nearest_examples(snapshot.state, snapshot.seq, np.array(rows, np.int64))
    return [
        Job(row, [(other, definition.encode(definition.name(classes))) for other, classes in examples])
        for row, examples in zip(rows, nearest, strict=True)
    ]
