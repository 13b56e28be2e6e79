"""Notices when the newest documents of the pool are unlike the labelled ones."""

import numpy as np
from scipy.special import bdtrc

from querist.features.arrays import Floats, Ids
from querist.features.matrix import Features
from querist.learners.neighbours import search
from querist.quality.model.estimate import confidence
from querist.sessions.history import Fit

FEWEST = 10  # new documents to judge
SAMPLE = 400  # documents of each kind that are compared; more would show smaller shifts, at a cost in time
NEIGHBOURS = 3  # so that one label does not make a new kind of document familiar
USUAL, ALARMING = 0.1, 0.25  # shares of strange documents: among the old ones by definition, and the new
RISK = 1e-4  # of a false alarm in one comparison; it is small because every assessment makes several


def unlike(fit: Fit, unlabelled: Ids, queries: Ids) -> int:
    """How many of the newest `unlabelled` rows (ascending) are, as a group, unlike the earlier ones.

    Rows are in order of arrival, so those past all of the first half of the `queries` count as new. A
    document is strange if it is far from every labelled one, or if the model is unsure of it.
    """
    if len(queries) < 2:
        return 0
    old, new = np.split(unlabelled, [np.searchsorted(unlabelled, queries[: len(queries) // 2].max())])
    if len(new) < FEWEST or len(old) < FEWEST:
        return 0
    labelled = fit.training.table.take(_spread(fit.training.rows, 4 * SAMPLE))
    usual = np.quantile(_familiarity(fit, labelled, old), USUAL, axis=0)
    while len(new) >= FEWEST:  # ever newer ones, as a few strange documents hide among many others
        strange = _familiarity(fit, labelled, new) < usual
        most = strange.sum(axis=0).max()
        if most >= ALARMING * len(strange) and bdtrc(most - 1, len(strange), USUAL) < RISK:
            return len(new)
        new = new[-(len(new) // 3) :]
    return 0


def _familiarity(fit: Fit, labelled: Features, rows: Ids) -> Floats:
    """(sample of `rows`, 2): the cosine to the nearest labelled documents, and the model's confidence."""
    features = fit.training.table.take(_spread(rows, SAMPLE))
    nearest = 1 - search(features, labelled, NEIGHBOURS, "cosine").apart.mean(axis=1)
    return np.column_stack([nearest, confidence(fit.proba(features), fit.training.multi_label)])


def _spread(rows: Ids, count: int) -> Ids:
    return rows[np.linspace(0, len(rows) - 1, min(count, len(rows))).astype(np.int64)]
