"""Measures of doubt and disagreement. In a multi-label session, each class is a yes-or-no question."""

import numpy as np
from scipy.special import entr

from querist.features.arrays import Floats, Mask
from querist.strategies.pool import Pool

TINY = 1e-30


def plogp(proba: Floats) -> Floats:
    terms: Floats = proba * np.log(np.maximum(proba, TINY))
    return terms


def entropies(proba: Floats, multi_label: bool) -> Floats:
    """The entropy of each prediction. The last axis holds the classes."""
    terms = plogp(proba) + plogp(1 - proba) if multi_label else plogp(proba)
    total: Floats = -np.einsum("...c->...", terms)
    return total


def cem(predicted: Mask, multi_label: bool) -> float:
    """The entropy of the predicted class shares (Davy 2009, eq. 7.5), as a share of the most there can be."""
    shares = predicted.mean(axis=0)
    outcomes = np.stack([shares, 1 - shares]) if multi_label else shares
    return float(entr(outcomes).sum(axis=0).mean() / np.log(len(outcomes)))


def gaps(values: Floats, multi_label: bool, undecided: float) -> Floats:
    """(n,) lead of the top class over the next; if multi-label, the least distance from `undecided`."""
    lead: Floats
    if multi_label:
        lead = 2 * np.abs(values - undecided).min(axis=1)
    elif values.shape[1] == 2:
        lead = np.abs(values[:, 0] - values[:, 1])
    else:
        lead = np.diff(np.sort(values, axis=1)[:, -2:])[:, 0]
    return lead


def margins(proba: Floats, multi_label: bool) -> Floats:
    return gaps(proba, multi_label, 0.5)


def unsaturated(costs: Floats, pool: Pool) -> Floats:
    """`costs`, with the ties of probabilities that round to 0 or 1 broken by the log-odds."""
    return costs.astype(np.float64) + 1e-13 * np.log1p(gaps(pool.scores, pool.fit.training.multi_label, 0))


def divergences(committee: Floats, multi_label: bool) -> Floats:
    """(n,) mean Kullback-Leibler divergence of (members, n, classes) from their mean (Davy 2009, eq. 5.4)."""
    committee = committee.astype(np.float64)
    own: Floats = entropies(committee, multi_label).mean(axis=0)
    return entropies(committee.mean(axis=0), multi_label) - own
