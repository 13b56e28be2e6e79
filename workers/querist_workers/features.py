"""The bulk tasks, which build a session's feature epochs in parts that any number of workers share.

A provisional transform, fitted quickly and without encoders, serves first. Then the encoders are chosen, and
run on the sample one after another, cheapest first; after each, a better transform is fitted and swapped in.
Last, the rows outside the sample are encoded and transformed, the doubtful ones first.
"""

from functools import lru_cache
from time import monotonic

import numpy as np

from querist.engine.pipeline import fit_space
from querist.features.transform import FeatureTransform, fit_sample
from querist.runtime.metrics import BULK_SECONDS
from querist.store import endpoints, epochs
from querist.store.connection import RedisError
from querist.store.epochs import Part, Superseded
from querist.store.lease import Lease, LeaseLost
from querist.store.status import QUICK_SAMPLE, Epoch, SessionStatus
from querist_workers import doubtful_first
from querist_workers.context import Context
from querist_workers.inputs import read_inputs

# Documents a task, with and without encoders: more saves overhead, and keeps other sessions waiting.
ENCODED_PART, PLAIN_PART = 128, 2_048
OUTGROWN = 1.25  # growth of the pool at which an epoch that is still being encoded starts over
ONE_STAGE = 256  # documents, up to which all encoders are run at once: a stage between would hardly serve
LANGUAGE_SAMPLE = 2_000  # documents that the encoders are chosen by
DEADLINES, DOWNLOAD_DEADLINES = 10, 60  # a part, and a download, may take so many times as long as a round
sample_of = lru_cache(maxsize=8)(fit_sample)
_loaded: dict[str, FeatureTransform] = {}  # the transform last used, by its epoch


def plan(context: Context, session: str) -> None:
    """Begin an epoch if one is needed, and queue the task that comes next."""
    status = context.store.status(session)
    if status and status.needs_epoch and not status.resting and _stage(context, status):
        status = context.store.status(session)
    if not status:
        return
    if not status.resting or not status.next_task:
        epochs.queue_next(context.store, status, status.next_task)
    elif status.live and status.live.provisional and status.untransformed:
        epochs.queue_next(context.store, status, "transform")  # it serves until the encoder can be had


def run_part(context: Context, session: str, task: str, token: str) -> None:
    """Do one part of the job that `task` names, if any is left, and plan the next step."""
    queued = context.store.lease(session, task, token)
    queued.release()
    status = context.store.status(session)
    if not status:
        return
    if not (part := _claim(queued, status)):
        if status.next_task != task:
            plan(context, session)
        return
    started = monotonic()
    with context.holding(part.lease, DEADLINES):
        try:
            _run(context, status, part)
            context.recorder.observe(BULK_SECONDS, monotonic() - started, part.job.partition(":")[0])
        except RedisError:
            raise
        except (Superseded, LeaseLost):
            part.lease.release()
        except Exception as error:
            context.report(session, "features", error)
            part.lease.release()
    plan(context, session)


def choose_encoders(context: Context, session: str, token: str) -> None:
    """Pick the encoders that suit the pool, download them, and record their revisions."""
    with context.holding(context.store.lease(session, "choose_encoders", token), DOWNLOAD_DEADLINES) as lease:
        status = context.store.status(session)
        if lease.renew() and status and status.next_task == "choose_encoders" and not status.resting:
            definition, rows = status.definition, status.counters["fit_to"]
            sample = sample_of(definition.settings.seed, rows, LANGUAGE_SAMPLE)
            texts = [each["text"] for each in context.store.documents(session, sample.tolist()).values()]
            try:
                endpoints.check_consent(context.store, session, definition.recipe.featurizer.named_encoders)
                chosen = definition.recipe.featurizer.choose_encoders(texts, rows, status.encoders)
            except Exception as error:
                context.report(session, "features", error)
            else:
                epochs.record_encoders(lease, status, chosen)
        lease.release()
    plan(context, session)


def _stage(context: Context, status: SessionStatus) -> bool:
    """Begin the next epoch, unless one that is good enough is under way."""
    definition, live, staged, rows = status.definition, status.live, status.staged, status.counters["fit_to"]
    if status.next_task == "choose_encoders":
        return False
    if staged and staged.features == definition.features:
        outgrown = rows >= OUTGROWN * staged.rows and staged.unencoded(definition)
        if outgrown:
            epochs.stage(context.store, status, staged.encoders, provisional=True)
        return bool(outgrown)
    if not live:
        epochs.stage(
            context.store, status, (), definition.recipe.featurizer.uses_encoders or rows > QUICK_SAMPLE
        )
    else:
        count = len(live.encoders) + 1 if live.provisional and rows > ONE_STAGE else len(status.encoders)
        epochs.stage(context.store, status, status.encoders[:count], count < len(status.encoders))
    return True


def _claim(queued: Lease, status: SessionStatus) -> Part | None:
    def claim(epoch: Epoch, job: str, total: int) -> Part | None:
        return Part.claim(queued, epoch, job, total, ENCODED_PART if epoch.encoders else PLAIN_PART)

    staged, live, task = status.staged, status.live, queued.work
    if task == "transform":
        if not live or (status.resting and not live.provisional):
            return None
        return (
            doubtful_first.claim(queued, status)
            or claim(live, "pool", status.counters["rows"])
            or claim(live, "test", status.counters["tests"])
        )
    if (
        task != status.next_task
        or status.resting
        or not staged
        or staged.features != status.definition.features
    ):
        return None
    return claim(staged, task, staged.sample_size(status.definition) if task == "encode" else 1)


def _run(context: Context, status: SessionStatus, part: Part) -> None:
    definition, epoch = status.definition, part.epoch
    featurizer, encoders = definition.recipe.featurizer, epoch.encoders
    sample = sample_of(definition.settings.seed, epoch.rows, epoch.sample_size(definition))
    span = np.arange(part.start, part.stop)
    if part.job == "encode":
        read_inputs(context, status.id, sample[span].tolist(), encoders)
        return part.finish()
    if part.job == "fit":
        rows, inputs = read_inputs(context, status.id, sample.tolist(), encoders)
        transform = fit_space(featurizer, inputs, definition.settings.seed)
        return part.finish_with_epoch(transform.arrays(), rows, transform.transform(inputs))

    wanted = -1 - span if part.job == "test" else np.setdiff1d(span, sample, assume_unique=True)
    if part.job.startswith(doubtful_first.JOB):
        return doubtful_first.encode(context, status.id, part, wanted, _transform(context, status, epoch))
    rows, inputs = read_inputs(context, status.id, wanted.tolist(), encoders)
    if not len(rows):
        return part.finish()
    return part.finish_with_block(rows, _transform(context, status, epoch).transform(inputs))


def _transform(context: Context, status: SessionStatus, epoch: Epoch) -> FeatureTransform:
    if not (transform := _loaded.get(epoch.id)):
        _loaded.clear()
        arrays = epochs.read_transform(context.store, status.id, epoch.id)[0]
        transform = _loaded[epoch.id] = status.definition.recipe.featurizer.load(arrays)
    return transform
