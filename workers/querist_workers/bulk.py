"""Bulk work: building a session's feature epochs, in parts that any number of workers share.

A provisional space, fitted in a hurry without the encoder, serves first. Then the sample is encoded and
the real space fitted to it and swapped in. Last, the rows outside the sample are transformed.
"""

from contextlib import suppress
from functools import lru_cache
from time import monotonic

import numpy as np

from querist.engine.pipeline import fit_space
from querist.features.transform import FeatureTransform, fit_sample
from querist.runtime.metrics import BULK_SECONDS
from querist.store import epochs
from querist.store.connection import RedisError
from querist.store.epochs import Part, Superseded
from querist.store.status import QUICK_SAMPLE, Epoch, SessionStatus
from querist_workers.context import Context
from querist_workers.inputs import read_inputs

TURN_SECONDS = 0.5  # then other sessions get theirs
ENCODED_PART = 256
PLAIN_PART = 2_048
CHECK_BEATS = 10  # between looks at every session
sample_of = lru_cache(maxsize=8)(fit_sample)


class Bulk:
    def __init__(self, context: Context) -> None:
        self.context, self.fleet = context, context.fleet
        self._part: Part | None = None
        self._space: tuple[str, FeatureTransform] | None = None

    def work(self, session: str) -> None:
        deadline = monotonic() + TURN_SECONDS
        while not self.context.stopping.is_set() and self._step(session):
            if monotonic() > deadline:
                self.context.wake("bulk", session)
                return

    def keep(self, beat: int) -> None:
        if part := self._part:
            with suppress(Superseded):
                part.renew()
        if beat % CHECK_BEATS == 0:
            self.fleet.rewrite_if_due()
            for session in self.fleet.sessions():
                if (status := self.fleet.status(session)) and not status.ready:
                    self.fleet.relist(session)

    def _step(self, session: str) -> bool:
        """Whether there was something to do."""
        status = self.fleet.status(session)
        if not status or not status.progress:
            epochs.mark_prepared(self.fleet, session, status.counters["tick"] if status else 0)
            return False
        if status.needs_epoch and not status.resting and self._stage(status):
            return True
        part = self._part = self._claim(status)
        if not part:
            return False
        started = monotonic()
        try:
            if self._run(status, part):
                self.context.wake("rounds", session)
            self.context.recorder.observe(BULK_SECONDS, monotonic() - started, part.job)
        except Superseded:
            pass
        except RedisError:
            raise
        except Exception as error:
            self._part = None
            self.context.report(session, "features", error)
            with suppress(Superseded):
                part.renew(0)
        finally:
            self._part = None
        return True

    def _stage(self, status: SessionStatus) -> bool:
        """Starts the next epoch, unless one that is good enough is under way."""
        staged, wanted = status.staged, status.counters["fit_to"]
        slow = bool(status.definition.recipe.featurizer.encoder) or wanted > QUICK_SAMPLE
        provisional = slow and not status.live
        if staged and (staged.features, staged.provisional) == (status.definition.features, provisional):
            outgrown = wanted >= 1.25 * staged.rows and staged.unencoded(status.definition)
            if not outgrown:
                return False
        epochs.stage(self.fleet, status, provisional)
        return True

    def _claim(self, status: SessionStatus) -> Part | None:
        def claim(epoch: Epoch, job: str, total: int) -> Part | None:
            size = ENCODED_PART if epoch.encoder(status.definition) else PLAIN_PART
            return Part.claim(self.fleet, status.id, epoch, job, total, size)

        staged, live = status.staged, status.live
        if status.needs_epoch and staged and not status.resting:
            if staged.unencoded(status.definition):
                return claim(staged, "encode", staged.sample_size(status.definition))
            return claim(staged, "fit", 1)
        # While the encoder cannot be had, the provisional space takes in the whole pool.
        if live and (live.provisional or not status.resting):
            return claim(live, "pool", status.counters["rows"]) or claim(
                live, "test", status.counters["tests"]
            )
        return None

    def _run(self, status: SessionStatus, part: Part) -> bool:
        definition, epoch = status.definition, part.epoch
        featurizer, encoder = definition.recipe.featurizer, epoch.encoder(definition)
        sample = sample_of(definition.settings.seed, epoch.rows, epoch.sample_size(definition))
        span = np.arange(part.start, part.stop)
        if part.job == "encode":
            read_inputs(self.context, status.id, sample[span].tolist(), encoder)
            return part.finish()
        if part.job == "fit":
            rows, inputs = read_inputs(self.context, status.id, sample.tolist(), encoder)
            space = fit_space(featurizer, inputs, definition.settings.seed)
            return part.finish_with_epoch(space.arrays(), rows, space.transform(inputs))

        wanted = np.setdiff1d(span, sample, assume_unique=True) if part.job == "pool" else -1 - span
        rows, inputs = read_inputs(self.context, status.id, wanted.tolist(), encoder)
        if not len(rows):
            return part.finish()
        if not self._space or self._space[0] != epoch.id:
            self._space = epoch.id, featurizer.load(epochs.read_space(self.fleet, status.id, epoch.id))
        return part.finish_with_block(rows, self._space[1].transform(inputs))
