"""The likeliest label of a row that no person has labelled, given the model and the row's own answers.

A logistic regression, fitted to people's labels, weighs the model's held-out scores, each source's answer,
its confidence and its habitual mistakes. That gives the probabilities. The label stays the
source's until people's checks show that overruling it is more often right.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from querist.features.arrays import Floats, Ids, Mask
from querist.learners.newton import Laplace, fit_logistic
from querist.learners.scores import as_scores, decide, probabilities
from querist.quality.table.answers import Answers
from querist.sessions.votes import IMPORT

# Prior means and standard deviations of the weights. Firmer ones learn more slowly that a source is bad, and
# looser ones follow the chance of the first labels. The model has learnt from the sources too, so its weight
# is under one.
MODEL = 0.6, 0.4
ANSWER = 1.5, 1.5  # to which is added half of what it takes to outweigh the other classes together
CONFIDENCE = 0.5, 0.5
MISTAKE = 0.0, 0.5
# Weights for pairs of a source's class and the true one. If there would be more, REPEATED_MISTAKE serves.
MOST_MISTAKES = 48
REPEATED_MISTAKE = 0.3, 0.5  # of the logarithm of how often people have made that correction
JUNK_ODDS = 3  # that a source says nothing, from which it is left out: its weights would only follow chance
FLOOR = 1e-7  # added to the model's probabilities
MOST_VALUES = 2**21  # in the regression's design; beyond that it reads only the latest labels
# Checks, and the standard deviations by which overruling must then have won more often than lost. The first
# checks are of a source's worst labels, and say little of the rest; a later bar as high would keep junk.
SHOWN = (20, 100), (4.0, 1.0)


class Outcomes(NamedTuple):
    """A label for each of some rows."""

    labels: Mask  # (rows, classes)
    proba: Floats  # (rows, classes)
    multi_label: bool

    @property
    def doubt(self) -> Floats:
        """The probability that each row's label is wrong."""
        if self.multi_label:
            return np.asarray(1 - np.where(self.labels, self.proba, 1 - self.proba).prod(axis=1))
        return np.asarray(np.where(self.labels, 0, self.proba).sum(axis=1))


class _Term(NamedTuple):
    values: Floats  # (rows, classes)
    mean: float  # of its weight's prior
    spread: float


@dataclass(frozen=True)
class Combination:
    multi_label: bool
    weights: Floats
    # The lead in log-odds by which another label must beat a weak source's, and the import's, to overrule it.
    leads: tuple[float, float] = np.inf, np.inf

    @classmethod
    def fit(cls, proba: Floats, answers: Sequence[Answers], truth: Mask, multi_label: bool) -> Self:
        """From rows that people labelled, oldest first, with the model's held-out `proba` of them."""
        width = sum(1 for _ in _terms(proba[:0], [each.take(np.arange(0)) for each in answers], multi_label))
        rows = np.flatnonzero(_answered(answers))[-max(1, MOST_VALUES // (width * truth.shape[1])) :]
        answers, truth = [each.take(rows) for each in answers], truth[rows]
        design, means, spreads = map(np.array, zip(*_terms(proba[rows], answers, multi_label), strict=True))
        lowest = np.append(0, np.full(width - 1, -np.inf))
        sources = np.split(np.arange(1, width), len(answers))  # the places of each one's weights
        while True:
            fitted = fit_logistic(design, truth, means, spreads, multi_label=multi_label, lowest=lowest)
            odds = [_log_odds_of_junk(fitted, means, spreads, own) for own in sources]
            if max(odds, default=0) <= np.log(JUNK_ODDS):
                break
            junk = sources.pop(int(np.argmax(odds)))  # one at a time: two sources may say the same
            design[junk], means[junk] = 0, 0

        scores = _left_out(fitted, design, truth, multi_label)
        kept, lead = _dispute(scores, answers, multi_label)
        best = decide(probabilities(scores, multi_label), multi_label)
        gains = (best == truth).astype(np.int64) - (kept == truth)
        gains = gains if multi_label else np.sign(gains.sum(axis=1, keepdims=True))
        imported = _imported(answers)
        weak, own = (_lead_shown(lead[part], gains[part]) for part in (~imported, imported))
        return cls(multi_label, fitted.mean, (weak, own))

    def outcomes(self, proba: Floats, answers: Sequence[Answers]) -> Outcomes:
        """Of any rows, from the model's `proba` and the same sources' answers on them."""
        labels = decide(proba, self.multi_label)
        if not answers or not len(rows := np.flatnonzero(_answered(answers))):
            return Outcomes(labels, proba, self.multi_label)
        answers, proba = [each.take(rows) for each in answers], proba.copy()
        terms = _terms(proba[rows], answers, self.multi_label)
        scores = np.asarray(
            sum(weight * term.values for weight, term in zip(self.weights, terms, strict=True))
        )
        proba[rows] = probabilities(scores, self.multi_label)
        kept, lead = _dispute(scores, answers, self.multi_label)
        needed = np.where(_imported(answers), self.leads[1], self.leads[0])[:, None]
        labels[rows] = np.where(lead >= needed, decide(proba[rows], self.multi_label), kept)
        return Outcomes(labels, proba, self.multi_label)


def _answered(answers: Sequence[Answers]) -> Mask:
    return np.asarray(np.logical_or.reduce([each.given for each in answers]))


def _imported(answers: Sequence[Answers]) -> Mask:
    return answers[0].given & (answers[0].name == IMPORT)


def _log_odds_of_junk(fitted: Laplace, means: Floats, spreads: Floats, own: Ids) -> float:
    """The Bayes factor, by the Savage-Dickey ratio, for the weights at `own` being all zero."""

    def log_density(mean: Floats, covariance: Floats) -> float:
        return float(-(mean @ np.linalg.solve(covariance, mean) + np.linalg.slogdet(covariance)[1]) / 2)

    before = log_density(means[own], np.diag(spreads[own] ** 2))
    return log_density(fitted.mean[own], fitted.covariance[np.ix_(own, own)]) - before


def _left_out(fitted: Laplace, design: Floats, truth: Mask, multi_label: bool) -> Floats:
    """Each row's scores, had the regression not learnt from it: one Newton step away from its own label."""
    scores = np.tensordot(fitted.mean, design, 1)
    slopes = np.einsum("wnc,nc->wn", design, truth - probabilities(scores, multi_label))
    return np.asarray(scores - np.einsum("wn,wnc->nc", fitted.covariance @ slopes, design))


def _denied(source: Answers) -> Mask:
    """Multi-label: a source denies the classes that it leaves out, but not those that it never gives."""
    return np.asarray(source.given[:, None] & ~source.labels & (source.classes | (source.name == IMPORT)))


def _terms(proba: Floats, answers: Sequence[Answers], multi_label: bool) -> Iterator[_Term]:
    classes = proba.shape[1]
    yield _Term(as_scores(np.clip(proba, FLOOR, 1 - FLOOR), multi_label).astype(np.float32), *MODEL)
    for source in answers:
        said = source.labels.astype(np.float32)
        yield _Term(said, ANSWER[0] + (0 if multi_label else np.log(classes - 1) / 2), ANSWER[1])
        if multi_label:
            denied = _denied(source).astype(np.float32)
            yield _Term(-denied, *ANSWER)
            said = said - denied
        elif len(answers) * classes**2 <= MOST_MISTAKES:
            for given, true in np.ndindex(classes, classes):
                yield _Term(np.outer(said[:, given], np.arange(classes) == true), *MISTAKE)
        else:
            yield _Term(np.log1p(source.corrections_elsewhere()), *REPEATED_MISTAKE)
        yield _Term(said * source.confidence[:, None], *CONFIDENCE)


def _dispute(scores: Floats, answers: Sequence[Answers], multi_label: bool) -> tuple[Mask, Floats]:
    """The likeliest label that a source gave, or the import's; and by how much the likeliest of all leads.

    The leads are (rows, 1), or (rows, classes) in a multi-label session.
    """
    imported = _imported(answers)[:, None]
    said = np.where(imported, answers[0].labels, np.logical_or.reduce([each.labels for each in answers]))
    if multi_label:
        denied = np.where(imported, ~said, np.logical_or.reduce([_denied(each) for each in answers]))
        kept = np.where(said == denied, scores >= 0, said)
        return kept, np.where(kept, -scores, scores).clip(0)
    allowed = np.where(said, scores, -np.inf)
    return decide(allowed, False), (scores.max(axis=1) - allowed.max(axis=1))[:, None]


def _lead_shown(leads: Floats, gains: Floats) -> float:
    """The smallest lead from which on overruling has clearly won (gain 1) more often than lost (gain -1)."""
    order, margin = np.argsort(-leads[gains != 0]), np.interp(len(gains), *SHOWN)
    won = np.cumsum(gains[gains != 0][order]) > margin * np.sqrt(np.arange(1, len(order) + 1))
    return float(leads[gains != 0][order][won].min(initial=np.inf))
