"""The History (Davy 2009, chapter 5): the models of past rounds, and so their predictions.

The label log reproduces every past model, so no column of predictions is stored, and the History
is the same however rounds were coalesced or workers replaced.
"""

from bisect import bisect_right
from dataclasses import dataclass

from querist.features.arrays import Floats, generator
from querist.features.matrix import Features
from querist.features.table import FeatureTable
from querist.learners.model import Learner, Model, Training
from querist.sessions.label_log import LabelLog

DEPTH = 20  # the most rounds that a strategy or a user can look back


@dataclass(frozen=True, eq=False)
class Fit:
    seq: int  # log events that it covers
    training: Training
    model: Model

    def proba(self, features: Features) -> Floats:
        return self.model.probabilities(self.model.scores(features))


class History:
    def __init__(
        self, label_log: LabelLog, table: FeatureTable, learner: Learner, names: Features | None, seed: int
    ) -> None:
        self.label_log, self.table, self.learner, self.names, self.seed = (
            label_log,
            table,
            learner,
            names,
            seed,
        )
        self._fits: dict[int, Fit] = {}

    def at(self, seq: int) -> Fit:
        """The model after `seq` log events, from the labelled rows that have features."""
        steps = self.label_log.steps
        step = bisect_right(steps, seq)
        seq = steps[step - 1] if step else 0
        rows, targets = self.label_log.at(seq)
        usable = self.table.has(rows)
        fits = self._fits
        if seq in fits and len(fits[seq].training.rows) == usable.sum():
            return fits[seq]
        training = Training(rows[usable], targets[usable], self.label_log.multi_label, self.table, self.names)
        newest = fits[max(fits)].model if fits else None
        rng = generator(self.seed, "learn", len(training.rows))
        fit = Fit(seq, training, self.learner.fit(training, rng, newest))
        self._fits = dict(sorted({**fits, seq: fit}.items())[-DEPTH:])
        return fit

    def recent(self, seq: int, depth: int) -> list[Fit]:
        """The last `depth` models up to `seq`, oldest first."""
        steps = self.label_log.steps
        last = bisect_right(steps, seq)
        return [self.at(step) for step in steps[max(0, last - depth) : last]]
