"""Measures and tests for learning curves (Davy 2009, 3.5 and 7.6.5). Curves are (trials, points)."""

import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from querist.features.arrays import Floats, Ids

CONFIDENCE_LEVELS = np.array([0, 0.6, 0.7, 0.8, 0.9, 0.95, 0.975, 0.99, 0.995])


class Estimate(NamedTuple):
    """A value with its margin of error. Either is NaN where it is undefined."""

    value: float
    margin: float  # half the width of the 95% interval

    def __format__(self, digits: str) -> str:
        if np.isnan(self.value):
            return "undefined"
        margin = "" if np.isnan(self.margin) else f" ± {self.margin:{digits.lstrip('+')}}"
        return f"{self.value:{digits}}{margin}"


def margin(samples: Floats) -> Floats:
    """Half the width of the 95% t interval for the mean over the first axis."""
    count = len(samples)
    if count < 2:
        return np.full(samples.shape[1:], np.nan)
    half: Floats = stats.t.ppf(0.975, count - 1) * stats.sem(samples)
    return half


def jackknife(statistic: Callable[[Ids], float], trials: int) -> Estimate:
    """`statistic` over all trials, with a jackknife interval. It is called with the trials to use."""
    every = np.arange(trials)
    without_one = [statistic(np.delete(every, trial)) for trial in every] if trials > 1 else [np.nan]
    return Estimate(statistic(every), float(margin(np.array(without_one))) * (trials - 1))


def deficiency(curves: Floats, random: Floats, full: Floats) -> float:
    """Eq. 3.11: the area below the full-pool score, over random sampling's. NaN if that has none."""
    room = full.mean() - random.mean()
    return float((full.mean() - curves.mean()) / room) if room > 1e-12 else np.nan


def labels_to_reach(labels: Sequence[int], curves: Floats, score: float) -> int | None:
    """The number of labels at which the mean curve first reaches `score`."""
    reached = np.flatnonzero(curves.mean(axis=0) >= score - 1e-12)
    return labels[reached[0]] if len(reached) else None


def p_values(curves: Floats, others: Floats) -> Floats:
    """A one-tailed paired t-test at each point that `curves` is the better; 0.5 where the two are equal."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of gains that do not vary
        p: Floats = np.nan_to_num(stats.ttest_rel(curves, others, alternative="greater").pvalue, nan=0.5)
    return p


def median_confidence(curves: Floats, others: Floats) -> float:
    """The median over the points of the level at which the two differ; negative if `others` is better."""
    p = p_values(curves, others)
    levels = CONFIDENCE_LEVELS[np.searchsorted(CONFIDENCE_LEVELS, np.maximum(p, 1 - p), side="right") - 1]
    return float(np.median(np.where(p < 0.5, levels, -levels))) + 0.0


class Friedman(NamedTuple):
    ranks: list[float]  # each method's mean; 1 is the best
    chi_squared: float
    f: float  # Iman and Davenport's form, infinite if every ranking is the same
    p: float
    critical_difference: float  # Nemenyi's: mean ranks this far apart differ at the 5% level


def friedman(costs: Floats) -> Friedman:
    """Eq. 7.6 to 7.8 on (problems, methods) costs, at least two of each."""
    problems, methods = costs.shape
    ranks = stats.rankdata(costs, axis=1).mean(axis=0)
    chi_squared = 12 * problems / (methods * (methods + 1)) * np.square(ranks - (methods + 1) / 2).sum()
    rest = problems * (methods - 1) - chi_squared
    if rest > 1e-9:
        f = (problems - 1) * chi_squared / rest
        p = stats.f.sf(f, methods - 1, (methods - 1) * (problems - 1))
    else:  # the exact chance that all the rankings agree
        f, p = np.inf, np.prod(1 / np.arange(1, methods + 1)) ** (problems - 1)
    q = stats.studentized_range.ppf(0.95, methods, np.inf) / np.sqrt(2)
    critical = q * np.sqrt(methods * (methods + 1) / (6 * problems))
    return Friedman(ranks.tolist(), float(chi_squared), float(f), float(p), float(critical))
