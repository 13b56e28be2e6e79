"""How much of the table is right. Second opinions measure people's labels, and audits the others."""

import numpy as np

from querist.features.arrays import Floats, Ids, Mask
from querist.quality.evidence.intervals import is_measurable, share_interval
from querist.quality.evidence.noise import Errors, judge
from querist.quality.evidence.uncertain import Right, certain_counts
from querist.quality.table.labelled import LabelledTable
from querist.schemas.quality import Accuracy
from querist.sessions.timeline import Flag

STRATA = 0.25, 0.5, 0.75, 0.9, 0.97, 1  # their upper ends, as quantiles of the unchecked rows' doubt


def table_accuracy(table: LabelledTable) -> Accuracy | None:
    lines, unchecked, samples = table.lines, table.unchecked, table.samples
    total, checks, certificate = int(lines.sum()), table.checks, table.certificate
    if not unchecked.any():
        return _accuracy(np.zeros(3), table.slips, total) if total else None
    audits = checks.audits & np.isin(checks.rows, samples.audited)
    unknown = len(samples.unknown)
    if certificate:  # the evidence is about the frozen labels
        known = checks.rows < len(certificate.lines)
        rows, rest = checks.rows[known], certificate.order[unchecked[certificate.order]]
        audits = audits[known] | (certificate.drawn[rows] > 0)
        right = judge(table.noise, rows, certificate.labels(rows, checks.truth.shape[1]), checks.truth[known])
        chances, rest_chances = (certificate.chances[each].astype(np.float32) for each in (rows, rest))
        unknown = int((table.standing.has(Flag.SKIPPED) & table.standing.has(Flag.AUDIT)).sum())
        measured = rest
    else:
        rows, (rest, outcomes), right = checks.rows, table.rest, checks.right
        doubts = checks.outcomes.doubt, outcomes.doubt
        chances, rest_chances = map(table.error_curve.chances, doubts)
        measured = np.flatnonzero(unchecked)
    if not is_measurable(int(audits.sum()), int((~unchecked).sum()), int(unchecked.sum())):
        return None

    share, low, high = 0.5, 0.0, 1.0  # of errors among the measured lines
    if len(rest):
        weights = _weights(chances, audits, rest_chances, len(measured)) * lines[rows[audits]]
        low, high = _error_interval(right[..., audits], weights, unknown, lines[measured])
        share = float(np.average(rest_chances, weights=lines[rest]))
        if certificate:  # its chances have not learnt from its own sample
            hits, misses = certain_counts(right[..., audits], weights)
            share *= (misses + 1) / (
                weights @ chances[audits] * (hits + misses) / max(weights.sum(), 1e-9) + 1
            )
    count, others = lines[measured].sum(), lines[unchecked].sum() - lines[measured].sum()
    errors = np.array([np.clip(share, low, high) * (count + others), high * count + others, low * count])
    return _accuracy(errors, table.slips, total)


def _accuracy(errors: Floats, slips: Errors, total: int) -> Accuracy:
    """`errors` are the likely, most and fewest wrong lines that no person labelled."""
    theirs = np.array([slips.quantile(each) for each in (0.5, 0.975, 0.025)])
    theirs[2] = np.floor(theirs[2])
    margins = np.hypot(errors - errors[0], theirs - theirs[0]) * [0, 1, -1]
    estimate, low, high = np.clip(1 - (errors[0] + theirs[0] + margins) / total, 0, 1)
    return Accuracy(estimate=estimate, low=low, high=high)


def _weights(chances: Floats, audits: Mask, rest: Floats, count: int) -> Floats:
    """For each audit, the share of the rows like it that were unchecked when it was answered and still are.

    Queries take the doubtful rows away, so an early audit stands for a harder pool than the one that is left.
    `chances` are those of people's rows, oldest first; `rest` is a sample of `count` others.
    """
    ends = np.quantile(rest, STRATA)
    strata = np.searchsorted(ends, chances)
    left = np.bincount(np.searchsorted(ends, rest), minlength=len(ends) + 1) * count / len(rest)
    later = np.cumsum((strata[:, None] == np.arange(len(left)))[::-1], axis=0)[::-1]
    places = np.flatnonzero(audits)
    return np.asarray(left[strata[places]] / (left[strata[places]] + later[places, strata[places]]))


def _error_interval(right: Right, weights: Floats, unknown: int, lines: Ids) -> tuple[float, float]:
    """Clopper and Pearson's interval at the effective size of a weighted sample (Korn and Graubard, 1998).

    The rows that it speaks of are a sample of their kind too, so that few of them make it wider.
    """
    if not weights.any():
        return 0.0, 1.0
    hits, misses = certain_counts(right, weights * weights.sum() / np.square(weights).sum())
    if not hits + misses:
        return 0.0, 1.0
    size = 1 / (1 / (hits + misses) + np.square(lines, dtype=np.float64).sum() / lines.sum() ** 2)
    share = misses / (hits + misses)
    low, high = share_interval(share * size, (1 - share) * size, unknown * size / len(weights))
    return float(low), float(high)
