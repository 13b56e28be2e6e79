"""A model's predictions for the pool, none of them made with sight of the document's own label."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from querist.features.arrays import Floats, Ids, Mask
from querist.learners.model import decide
from querist.quality.evidence.heldout import held_out
from querist.quality.evidence.noise import Noise
from querist.quality.evidence.sample import Samples
from querist.quality.evidence.scores import all_right
from querist.quality.evidence.uncertain import Right
from querist.sessions.history import Fit
from querist.sessions.state import SessionState
from querist.sessions.timeline import Flag


@dataclass(frozen=True)
class Predicted:
    rows: Ids  # those with a person's label
    truth: Mask  # (rows, classes): that label, or where people can err, one drawn by its chance of being true
    proba: Floats  # (rows, classes), held out
    sampled: Mask  # which of them are in the audit sample
    audits: Mask  # which of those were served as audits
    rest: Floats  # (Samples.rest, classes)
    others: int  # pool documents without a person's label, for which `rest` stands
    unknown: int  # those of them in the audit sample
    multi_label: bool
    calibrated: bool  # the probabilities were fitted to held-out labels, and most of those are people's
    evidence: Floats | None = None  # where people can err: see `Right`

    @classmethod
    def of(cls, state: SessionState, fit: Fit, samples: Samples, noise: Noise | None = None) -> Self:
        training = fit.training
        places = np.flatnonzero(np.isin(training.rows, np.flatnonzero(samples.known)))
        rows = training.rows[places]
        sampled = np.isin(rows, samples.audited)
        proba = np.empty((len(rows), training.targets.shape[1]), np.float32)
        for part in sampled, ~sampled:  # apart, so that folds of the sample leave out few labels
            if part.any():
                proba[part] = held_out(state, fit, places[part])[0]
        truth, evidence = training.targets[places], None
        if noise:
            evidence = noise.evidence(rows, decide(proba, training.multi_label), truth)
            truth = noise.drawn(rows, truth, state.settings.seed)
        return cls(
            rows,
            truth,
            proba,
            sampled,
            audits=sampled & samples.standing.has(Flag.AUDIT)[rows],
            rest=_unseen(state, fit, samples.rest),
            others=samples.size - len(rows),
            unknown=len(samples.unknown),
            multi_label=training.multi_label,
            calibrated=fit.model.calibrated and 2 * len(rows) >= len(training.rows),
            evidence=evidence,
        )

    @property
    def size(self) -> int:
        return len(self.rows) + self.others

    @cached_property
    def classes(self) -> Mask:
        """(rows, classes): the held-out predictions."""
        return decide(self.proba, self.multi_label)

    @cached_property
    def right(self) -> Mask:
        return all_right(self.classes, self.truth)

    @property
    def judged(self) -> Right:
        """As `right`, with the doubt that people's mistakes leave."""
        return self.right if self.evidence is None else self.evidence


def _unseen(state: SessionState, fit: Fit, rows: Ids) -> Floats:
    """Probabilities of these rows; held out for those that were learnt from an unverified import."""
    if not len(rows):
        return np.empty((0, fit.training.targets.shape[1]), np.float32)
    proba = fit.proba(state.table.take(rows))
    _, imported, places = np.intersect1d(rows, fit.training.rows, assume_unique=True, return_indices=True)
    if len(places):
        proba[imported] = held_out(state, fit, places)[0]
    return proba
