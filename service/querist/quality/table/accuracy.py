"""How much of the table is right. People's labels count as right; audits measure the others."""

import numpy as np

from querist.features.arrays import Floats, Ids, Mask
from querist.quality.evidence.intervals import is_measurable, share_interval
from querist.quality.evidence.scores import all_right
from querist.quality.table.labelled import LabelledTable
from querist.schemas.quality import Accuracy
from querist.sessions.timeline import Flag

STRATA = 0.25, 0.5, 0.75, 0.9, 0.97, 1  # their upper ends, as quantiles of the unchecked rows' doubt


def table_accuracy(table: LabelledTable) -> Accuracy | None:
    lines, unchecked, samples = table.lines, table.unchecked, table.samples
    total, checks, certificate = int(lines.sum()), table.checks, table.certificate
    if not unchecked.any():
        return Accuracy(estimate=1, low=1, high=1) if total else None
    audits = checks.audits & np.isin(checks.rows, samples.audited)
    unknown = len(samples.unknown)
    if certificate:  # the evidence is about the frozen labels
        known = checks.rows < len(certificate.lines)
        rows, rest = checks.rows[known], certificate.order[unchecked[certificate.order]]
        audits = audits[known] | (certificate.drawn[rows] > 0)
        wrong = ~all_right(certificate.labels(rows, checks.truth.shape[1]), checks.truth[known])
        chances, rest_chances = (certificate.chances[each].astype(np.float32) for each in (rows, rest))
        unknown = int((table.standing.has(Flag.SKIPPED) & table.standing.has(Flag.AUDIT)).sum())
        measured = rest
    else:
        rows, (rest, outcomes), wrong = checks.rows, table.rest, checks.wrong
        doubts = checks.outcomes.doubt, outcomes.doubt
        chances, rest_chances = map(table.error_curve.chances, doubts)
        measured = np.flatnonzero(unchecked)
    if not is_measurable(int(audits.sum()), int((~unchecked).sum()), int(unchecked.sum())):
        return None

    share, low, high = 0.5, 0.0, 1.0  # of errors among the measured lines
    if len(rest):
        weights = _weights(chances, audits, rest_chances, len(measured)) * lines[rows[audits]]
        low, high = _error_interval(wrong[audits], weights, unknown, lines[measured])
        share = float(np.average(rest_chances, weights=lines[rest]))
        if certificate:  # its chances have not learnt from its own sample
            share *= (weights @ wrong[audits] + 1) / (weights @ chances[audits] + 1)
    count, others = lines[measured].sum(), lines[unchecked].sum() - lines[measured].sum()
    errors = np.array([np.clip(share, low, high) * (count + others), high * count + others, low * count])
    return Accuracy(**dict(zip(("estimate", "low", "high"), 1 - errors / total, strict=True)))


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


def _error_interval(wrong: Mask, weights: Floats, unknown: int, lines: Ids) -> tuple[float, float]:
    """Clopper and Pearson's interval at the effective size of a weighted sample (Korn and Graubard, 1998).

    The rows that it speaks of are a sample of their kind too, so that few of them make it wider.
    """
    if not weights.any():
        return 0.0, 1.0
    sizes = [each.sum() ** 2 / np.square(each, dtype=np.float64).sum() for each in (weights, lines)]
    size, share = 1 / sum(1 / each for each in sizes), float(np.average(wrong, weights=weights))
    low, high = share_interval(share * size, (1 - share) * size, unknown * size / len(wrong))
    return float(low), float(high)
