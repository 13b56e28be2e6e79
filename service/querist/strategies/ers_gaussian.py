"""Expected errors for the default learner, in closed form.

Learning label y for candidate x moves the regression at z by cov(z, x) / (var(x) + noise) times the
residual of y. That equals a refit in which the view weights, trust in the names and temperature stay.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.special import expit

from querist.features.arrays import Floats, Ids
from querist.learners.gaussian.kernel import NOISE
from querist.learners.gaussian.model import centred, threshold
from querist.learners.model import Posterior, Training, probabilities
from querist.strategies.measures import plogp

BLOCK = 2**17  # scores at a time: few enough to stay in the cache


class GaussianUpdate:
    """The scores of some documents, and how each candidate's label would move them."""

    def __init__(self, model: Posterior, training: Training, candidates: Ids, measured_on: Ids) -> None:
        self.model, count = model, len(candidates)
        rows = np.append(candidates, measured_on)
        covariance = model.covariance(training, rows, count)
        self.among_candidates, self.covariance = covariance[:count], covariance[count:]
        self.own_scores, self.scores = np.split(model.scores(training.table.take(rows)), [count])

    def errors(self, loss: str, classes: int) -> Floats:
        """(candidates,) mean loss after learning each, over its `classes` likeliest labels.

        A document's loss is likewise taken over its own likeliest classes.
        """
        model, width = self.model, self.scores.shape[1]
        if model.multi_label:  # each of the classes in most doubt is a question of its own
            parts = (self._binary_errors(loss, column, tried) for column, tried in self._doubtful(classes))
            return np.asarray(sum(parts, self._loss_of_all(loss)))
        tried = np.argsort(-self.own_scores, axis=1, kind="stable")[:, :classes]
        chances = probabilities(np.take_along_axis(self.own_scores, tried, axis=1), False)
        residuals = (
            model.sharpness * centred(tried[..., None] == np.arange(width), False) - self.own_scores[:, None]
        )
        rivals = np.argsort(-self.scores, axis=1, kind="stable")[:, :classes].T  # (classes, documents)
        before, gains = np.take_along_axis(self.scores.T, rivals, axis=0), self._gains()
        errors = np.empty(chances.shape)
        size = max(1, BLOCK // (before.size * tried.shape[1]))
        for start in range(0, len(errors), size):
            part = slice(start, start + size)
            scores = residuals[part].take(rivals, axis=2)  # (candidates, labels, classes, documents)
            scores *= gains[part, None, None]
            scores += before
            errors[part] = _loss(scores, loss).mean(axis=-1, dtype=np.float64)
        return np.asarray((chances * errors).sum(axis=1))

    def ranked(self, loss: str, classes: int, picks: int) -> Ids:
        """Places of the candidates, best first. The first `picks` take account of those before them.

        A pick's label is not known yet, but the variance that it will remove is. Each other candidate's
        advantage shrinks with the variance that is then left for it to remove.
        """
        errors = self.errors(loss, classes)
        advantages = errors.max() - errors
        taken = self.picks(lambda removed, at_first: advantages * removed / at_first, picks)
        return np.array(list(dict.fromkeys([*taken, *np.argsort(errors, kind="stable").tolist()])))

    def picks(
        self, merit: Callable[[Floats, Floats], Floats], count: int, weights: Floats | float = 1.0
    ) -> list[int]:
        """Places of candidates, each the one of highest `merit` once those before it are learnt.

        `merit` is given the variance that each would then remove from the documents, in a sum with these
        `weights`, and the variance that it would have removed at first.
        """
        among = self.among_candidates.astype(np.float64)
        stakes = (self.covariance.T * weights @ self.covariance).astype(np.float64)
        at_first = stakes.diagonal() / (among.diagonal() + NOISE) + 1e-12
        taken: list[int] = []
        for _ in range(min(count, len(among))):
            merits = merit(stakes.diagonal() / (among.diagonal() + NOISE) + 1e-12, at_first)
            merits[taken] = -np.inf
            taken.append(best := int(merits.argmax()))
            step = among[best] / (among[best, best] + NOISE)
            moved = np.outer(stakes[best] - stakes[best, best] / 2 * step, step)
            stakes -= moved + moved.T
            among -= np.outer(among[best], step)
        return taken

    def _gains(self) -> Floats:
        """(candidates, documents): how far a document's score moves per unit of a candidate's residual."""
        return np.ascontiguousarray((self.covariance / (self.among_candidates.diagonal() + NOISE)).T)

    def _doubtful(self, classes: int) -> Iterator[tuple[int, Ids]]:
        """Each class, with the candidates for which it is among the `classes` in most doubt."""
        doubtful = np.argsort(np.abs(self.own_scores), axis=1, kind="stable")[:, :classes]
        for column in np.unique(doubtful).tolist():
            yield column, np.flatnonzero((doubtful == column).any(axis=1))

    def _loss_of_all(self, loss: str) -> Floats:
        return np.full(len(self.own_scores), _binary_loss(self.scores, loss).sum(axis=1).mean(), np.float64)

    def _binary_errors(self, loss: str, column: int, tried: Ids) -> Floats:
        """(candidates,) the expected change in one class's loss."""
        width, own, before = self.scores.shape[1], self.own_scores[tried, column], self.scores[:, column]
        no, yes = centred(np.array([[False] * width, [True] * width]), True)[:, 0] - threshold(width, True)
        change, gains = np.zeros(len(self.own_scores)), self._gains()[tried]
        for target, chance in (no, expit(-own)), (yes, expit(own)):
            after = before + gains * (self.model.sharpness * target - own)[:, None]
            change[tried] += chance * (_binary_loss(after, loss) - _binary_loss(before, loss)).mean(axis=1)
        return change


def _loss(scores: Floats, loss: str) -> Floats:
    """The loss of (..., classes, documents) scores, which are overwritten."""
    scores -= scores.max(axis=-2, keepdims=True)
    odds = np.exp(scores)
    total = odds.sum(axis=-2)
    if loss != "log":
        return np.asarray(1 - 1 / total)
    return np.asarray(np.log(total) - np.einsum("...cd,...cd->...d", odds, scores) / total)


def _binary_loss(scores: Floats, loss: str) -> Floats:
    wrong = expit(-np.abs(scores))
    return np.asarray(-plogp(wrong) - plogp(1 - wrong) if loss == "log" else wrong)
