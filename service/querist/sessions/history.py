"""The History (Davy 2009, chapter 5): the models of past rounds, and so their predictions.

The label log reproduces every past model, so the History is the same however rounds were coalesced or
workers replaced. A stored model only saves the refit.
"""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from querist.features.arrays import Arrays, Floats, Ids, Mask, generator, held_bytes
from querist.features.matrix import Features
from querist.features.table import FeatureTable
from querist.learners.indifferent import Indifferent
from querist.learners.model import CHECKPOINT_EVERY, AnyLearner, Model, OutdatedLabels, Training
from querist.sessions.label_log import LabelLog
from querist.sessions.weak_sources import WeakSources

DEPTH = 20  # the most rounds that a strategy or a user can look back


@dataclass(frozen=True, eq=False)
class Fit:
    seq: int  # log events that it covers
    training: Training
    model: Model
    restored: bool = False  # from its stored form, so it can only predict

    @property
    def trained(self) -> bool:
        """Whether the model has learnt from any label, if only a weak one."""
        return bool(len(self.training.rows) or self.training.sources or self.training.outdated)

    def proba(self, features: Features) -> Floats:
        return self.model.probabilities(self.model.scores(features))


class History:
    def __init__(
        self,
        label_log: LabelLog,
        table: FeatureTable,
        learner: AnyLearner,
        names: Features | None,
        seed: int,
        sought: int = 0,
    ) -> None:
        self.label_log, self.table, self.learner = label_log, table, learner
        self.names, self.seed, self.sought = names, seed, sought
        # From a `seq` and its number of training rows: what `Model.compact` gave, if that was stored.
        self.stored: Callable[[int, int], Arrays | None] = lambda seq, rows: None
        self._fits: dict[int, Fit] = {}
        self._weak = WeakSources(label_log, table, seed)

    @property
    def fits(self) -> list[Fit]:
        """Those in memory, oldest first."""
        return list(self._fits.values())

    @property
    def nbytes(self) -> int:
        """Of the models in memory, without the table."""
        return held_bytes(self.fits, but=self.table)

    def at(self, seq: int) -> Fit:
        """The model after `seq` log events, from the labelled rows that have features."""
        return self._fit(seq, restore=False)

    def past(self, seq: int) -> Fit:
        """As `at`, for a model that need only predict: it may come from storage."""
        return self._fit(seq, restore=True)

    def recent(self, seq: int, depth: int) -> list[Fit]:
        """The last `depth` models up to `seq`, oldest first."""
        steps = self.label_log.steps
        last = bisect_right(steps, seq)
        return [self.past(step) for step in steps[max(0, last - depth) : last]]

    def _fit(self, seq: int, restore: bool) -> Fit:
        steps = self.label_log.steps
        step = bisect_right(steps, seq)
        seq = steps[step - 1] if step else 0
        rows, targets = self.label_log.at(seq)
        if not self.label_log.has_choice:
            multi_label = self.label_log.multi_label
            nothing = Training(rows[:0], targets[:0], multi_label, self.table)
            return Fit(seq, nothing, Indifferent(targets.shape[1], multi_label))
        usable, outdated = self.table.has(rows), self._outdated(seq)
        fits = self._fits
        fit = fits.get(seq)
        current = (
            fit and len(fit.training.rows) == usable.sum() and self._weak.at(seq) == fit.training.sources
        )
        current = current and fit and _size(fit.training.outdated) == _size(outdated)
        if fit and current and restore >= fit.restored:
            return fit
        multi_label, checkpoint = (
            self.label_log.multi_label,
            partial(_checkpoint, self.label_log, self.table, seq),
        )
        training = Training(
            rows[usable], targets[usable], multi_label, self.table, self.names, self.sought, checkpoint
        )
        training = replace(training, outdated=outdated, strengths=_strengths(self.label_log, seq, usable))
        training = self._weak.add_to(training, seq)
        if restore and (arrays := self.stored(seq, len(training.rows))):
            fit = Fit(seq, training, self.learner.expand(arrays, training), restored=True)
        else:
            newest = next((each.model for each in reversed(fits.values()) if not each.restored), None)
            rng = generator(self.seed, "learn", len(training.rows))
            fit = Fit(seq, training, self.learner.fit(training, rng, newest))
        self._fits = dict(sorted({**fits, seq: fit}.items())[-DEPTH:])
        return fit

    def _outdated(self, seq: int) -> OutdatedLabels | None:
        timeline = self.label_log.outdated
        if not timeline.size_at(seq):
            return None
        rows, possible = timeline.at(seq)
        usable = self.table.has(rows)
        splits = frozenset(parts for parts in self.label_log.splits if possible[:, parts].all(axis=1).any())
        return OutdatedLabels(rows[usable], possible[usable], splits) if usable.any() else None


def _size(outdated: OutdatedLabels | None) -> int:
    return len(outdated.rows) if outdated else 0


def _strengths(label_log: LabelLog, seq: int, usable: Mask) -> Floats | None:
    """See `Training.strengths`. None if every label has its full strength."""
    if len(label_log.team.numbers) < 2:
        return None
    strengths = label_log.labels.confidence_at(seq)[usable]
    return None if np.isnan(strengths).all() else np.nan_to_num(strengths, nan=1)


def _checkpoint(label_log: LabelLog, table: FeatureTable, seq: int) -> tuple[Ids, Mask, Floats | None]:
    """See `Training.checkpoint`. Deleted rows are left out, as a cold worker has no features for them."""
    changes = label_log.labels.changes
    count = bisect_right(changes, seq) // CHECKPOINT_EVERY * CHECKPOINT_EVERY
    rows, targets = label_log.at(then := changes[count - 1] if count else 0)
    usable = table.has(rows) & ~np.isin(rows, list(label_log.deleted.copy()))
    return rows[usable], targets[usable], _strengths(label_log, then, usable)
