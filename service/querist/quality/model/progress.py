"""What the later half of the queries changed, and so what twice the labels are likely to add."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from querist.features.arrays import Floats, Ids, Mask
from querist.learners.model import decide
from querist.quality.evidence.heldout import refit
from querist.quality.evidence.predicted import Predicted
from querist.quality.evidence.sample import Samples
from querist.quality.evidence.scores import all_right
from querist.quality.model.estimate import confidence
from querist.schemas.quality import Gain
from querist.sessions.history import Fit
from querist.sessions.state import SessionState

FEWEST_QUERIES = 20  # whose later half says anything
# The next doubling's gain, for each prediction that the last one changed and for each that the model thinks
# it improved; and from changes alone. They were set on the corpora of benchmarks/quality.py, with other
# seeds. Weight on changes keeps slow corpora going; weight on improvements, those with many classes.
CHANGE, IMPROVEMENT, UNCALIBRATED_CHANGE = 0.17, 0.25, 0.25
HIGH = 1.5  # times the estimate; more would make stops safer and later


@dataclass(frozen=True)
class Progress:
    stability: float  # share of the pool's predictions that are unchanged
    gain: Gain | None = None
    # By class: of the documents that are labelled or predicted as it, the share that were neither before.
    newly_found: Floats | None = None

    @classmethod
    def of(cls, state: SessionState, fit: Fit, samples: Samples, predicted: Predicted) -> Self:
        """Labels that people picked or imported may all be easy ones, so only queries foretell anything."""
        rows, multi_label, queries = fit.training.rows, fit.training.multi_label, samples.queries
        by_queries = len(queries) >= FEWEST_QUERIES
        later = _later_half(queries if by_queries else rows)
        earlier = refit(state, fit, np.flatnonzero(~np.isin(rows, later)))
        pool = state.table.take(samples.pool)
        stability = all_right(*(decide(each.proba(pool), multi_label) for each in (earlier, fit))).mean()
        if not by_queries or not len(samples.rest):
            return cls(float(stability))

        # Queries take the hardest documents out of the rest, so the later ones are put back, held out.
        answered = np.isin(predicted.rows, later)
        before = earlier.proba(state.table.take(np.append(samples.rest, predicted.rows[answered])))
        now = np.vstack([predicted.rest, predicted.proba[answered]])
        weights = np.ones(len(now))
        weights[: len(samples.rest)] = predicted.others / len(samples.rest)
        kept = decide(before, multi_label)
        gain = np.average(_gains(kept, now, multi_label, predicted.calibrated), weights=weights)
        # Twice the labels are more than twice the queries where other labels came first.
        gain *= np.log2(1 + len(predicted.rows) / len(queries))
        members = np.vstack([decide(predicted.rest, multi_label), predicted.truth[answered]])
        total = predicted.truth[~answered].sum(axis=0) + weights @ members
        newly_found = weights @ (members & ~kept) / np.maximum(total, 1)
        return cls(float(stability), Gain(estimate=min(gain, 1), high=min(HIGH * gain, 1)), newly_found)


def _later_half(rows: Ids) -> Ids:
    return rows[(len(rows) + 1) // 2 :]


def _gains(kept: Mask, now: Floats, multi_label: bool, calibrated: bool) -> Floats:
    """By document: what the next doubling should add, given the earlier prediction and the present belief."""
    changed = ~all_right(kept, decide(now, multi_label))
    if not calibrated:
        return UNCALIBRATED_CHANGE * changed
    still_right = np.where(kept, now, 1 - now).prod(axis=1) if multi_label else now[kept]
    return np.asarray(CHANGE * changed + IMPROVEMENT * (confidence(now, multi_label) - still_right))
