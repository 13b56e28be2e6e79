"""Queries that remove most of the table's errors, at once or by what they teach.

This is error-reduction sampling (Davy 2009, 7.3) with the table as its loss, behind a pre-filter by doubt. A
row's own error goes with its label. What the label does for the others is the variance that it removes from
those in doubt, which the default learner gives in closed form.
"""

from collections.abc import Mapping

import numpy as np

from querist.features.arrays import Ids, Mask, generator
from querist.learners.scores import decide
from querist.quality.evidence.audits import AUDIT, with_audits
from querist.quality.evidence.scores import all_right
from querist.quality.table.finish import Finishing
from querist.sessions.history import Fit
from querist.strategies.auto import COVERED_UP_TO
from querist.strategies.ers_gaussian import GaussianUpdate

DOUBTFUL = "doubtful"  # the reason of these queries
CANDIDATES, MEASURED_ON, PICKS = 100, 256, 20  # more of each choose a little better, and slow every round
# One query in so many checks a source's label that the model disputes but may not overrule yet. Such rows
# show whether it should, and teach it little.
DISPUTE_EVERY = 4


def has_doubts(fit: Fit) -> bool:
    """Whether the table's doubts mean anything yet. Until then, the session's strategy covers the pool."""
    labels, classes = fit.training.targets.shape
    return bool(fit.training.sources) or labels >= min(2 * max(classes, 2), COVERED_UP_TO)


def finish_queries(
    finishing: Finishing, fit: Fit, pending: Mapping[int, str], leased: Ids, count: int
) -> dict[int, str]:
    """The next `count` queries, with their reasons. A certificate's sample goes first."""
    free = finishing.askable.copy()
    free[list(pending)] = free[leased] = False
    if not (tally := finishing.tally):
        chosen = _most_doubtful(finishing, fit, free, count)
        return with_audits(finishing.table.state, pending, chosen, DOUBTFUL, count, leased)
    sample = tally.sample[free[tally.sample]][:count]
    others = tally.others[free[tally.others]][: count - len(sample)]
    return dict.fromkeys(sample.tolist(), AUDIT) | dict.fromkeys(others.tolist(), DOUBTFUL)


def _most_doubtful(finishing: Finishing, fit: Fit, free: Mask, count: int) -> Ids:
    """Among the rows that are `free`, best first."""
    (rows, outcomes), table = finishing.window, finishing.table
    likeliest = outcomes._replace(labels=decide(outcomes.proba, outcomes.multi_label))
    errors = likeliest.doubt * table.lines[rows]
    rng = generator(table.state.settings.seed, "select", len(fit.training.rows))
    order = np.argsort(-errors, kind="stable")
    ranked = order[free[rows[order]]]
    if len(ranked) > 1 and (posterior := fit.model.posterior()):
        candidates, in_doubt = ranked[:CANDIDATES], order[: max(len(order) // 2, 1)]
        measured = rng.permutation(in_doubt)[:MEASURED_ON]
        update = GaussianUpdate(posterior, fit.training, rows[candidates], rows[measured])
        picks = update.picks(
            lambda removed, at_first: errors[candidates] * (1 + removed / at_first.mean()),
            PICKS,
            weights=errors[measured] * (1 - likeliest.doubt[measured]),
        )
        ranked = np.append(candidates[picks], np.delete(ranked, picks))
    disputed = rng.permutation(np.flatnonzero(free[rows] & ~all_right(outcomes.labels, likeliest.labels)))
    ranked = _mixed(ranked, disputed, -len(fit.training.rows) % DISPUTE_EVERY)
    if len(ranked) >= count:
        return rows[ranked[:count]]
    others = np.setdiff1d(np.flatnonzero(free), rows, assume_unique=True)
    return np.append(rows[ranked], others)[:count]


def _mixed(ranked: Ids, disputed: Ids, first: int) -> Ids:
    """`ranked` with the `disputed` at regular places, from the `first` on."""
    places = np.minimum(first + (DISPUTE_EVERY - 1) * np.arange(len(disputed)), len(ranked))
    mixed = np.insert(ranked, places, disputed)
    return mixed[np.sort(np.unique(mixed, return_index=True)[1])]
