"""How far to trust a source of weak labels, class by class, from the documents that people labelled too."""

from typing import NamedTuple

import numpy as np

from querist.features.arrays import Floats, Ids, Mask
from querist.learners.model import Training, probabilities
from querist.learners.weak_source import Source

# Firmer priors learn more slowly that a source is bad; looser ones follow the chance of the first few labels.
USUAL_KAPPA, KAPPA_LABELS = 0.65, 2  # the prior on a source's Cohen's kappa, and its weight in labels
OUTCOME_LABELS = 8  # checked labels of one outcome that weigh as much as the source's overall kappa


class Trust(NamedTuple):
    """What a source's outcomes say about the true class. `by_task` says what the tasks are."""

    confusion: Floats  # (tasks, outcomes, true classes), each row summing to one
    prior: Floats  # (tasks, 1, true classes): their shares of the pool

    def evidence(self, scores: Floats, multi_label: bool) -> Floats:
        """(n, classes): how a source model's scores shift the log-odds."""
        expected = by_task(probabilities(scores, multi_label), multi_label) @ self.confusion
        return log_odds(expected / self.prior, multi_label)


class Agreement:
    """How one source's labels compare with people's."""

    def __init__(self, source: Source, training: Training, checked: Ids) -> None:
        """`checked` are the places of people's labels in the training set."""
        self._source, self._training, multi_label = source, training, training.multi_label
        both, outcomes = source.said(training.rows[checked])
        self._places = checked[both]
        self._said = said = by_task(outcomes, multi_label)
        truths = by_task(training.targets[checked], multi_label)
        self._truths = truths[:, both]
        meaning = np.eye(2, dtype=np.float32) if multi_label else source.meaning

        classes = training.targets.shape[1]
        even = by_task(np.full((1, classes), 1 / (classes + multi_label)), multi_label)
        rates = (truths.sum(axis=1, keepdims=True) + classes * even) / (len(checked) + classes)
        counts = said.transpose(0, 2, 1) @ self._truths
        chance = float(np.sum(said.sum(axis=1, keepdims=True) @ meaning * rates))
        usual = KAPPA_LABELS * float(np.sum(1 - np.sum(even * rates, axis=2)))  # errors by chance in as many
        agreed, compared = float(np.sum(counts * meaning)), float(counts.sum())
        self.kappa = max(0, (agreed - chance + usual * USUAL_KAPPA) / (compared - chance + usual + 1e-6))

        self._counts = counts + OUTCOME_LABELS * (self.kappa * meaning + (1 - self.kappa) * rates)
        confusion = (self._counts / self._counts.sum(axis=2, keepdims=True)).astype(np.float32)
        self._shares = by_task(source.shares[None], multi_label)
        self.trust = Trust(confusion, self._shares @ confusion)

    def left_out(self, places: Ids) -> Floats:
        """`Trust.evidence` for training rows at these ascending places, each left out of `confusion`."""
        training, (confusion, prior) = self._training, self.trust
        scores = self._source.held_out(training.rows[places], training.table)
        outcomes = by_task(probabilities(scores, training.multi_label), training.multi_label)
        expected, priors = outcomes @ confusion, np.repeat(prior, len(places), axis=1)
        counted = np.searchsorted(places, self._places)
        others = self._said @ self._counts - self._truths
        change = others / others.sum(axis=2, keepdims=True) - self._said @ confusion
        expected[:, counted] += np.sum(outcomes[:, counted] * self._said, axis=2, keepdims=True) * change
        priors[:, counted] += np.sum(self._shares * self._said, axis=2, keepdims=True) * change
        return log_odds(expected / priors, training.multi_label)


def by_task(values: Floats | Mask, multi_label: bool) -> Floats:
    """(n, classes) as (tasks, n, choices): one task among the classes, or a no and a yes for each."""
    values = np.asarray(values, np.float32)
    return np.stack([1 - values.T, values.T], axis=2) if multi_label else values[None]


def log_odds(tasks: Floats, multi_label: bool) -> Floats:
    """(n, classes) log-odds, from probabilities in the layout of `by_task`."""
    logs = np.log(np.maximum(tasks, 1e-12))
    return (logs[..., 1] - logs[..., 0]).T if multi_label else logs[0]
