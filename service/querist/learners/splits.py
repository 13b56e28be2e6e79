"""Learning from labels whose class has since been split, with any learner.

Such a label says that the document is of one of the parts, and nothing about which. So there are two models:
a coarse one, which learns every label with the parts joined again, and a fine one, which learns the present
labels. The coarse model gives the probability of the parts together, and the fine one divides it.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy.sparse.csgraph import connected_components

from querist.features.arrays import Arrays, Floats, Mask, generator, nest, unnest
from querist.features.matrix import Features
from querist.learners.model import AnyLearner, Learner, Model, Posterior, Training
from querist.learners.scores import as_scores
from querist.learners.term_counts import Counted

PREFIX = "split"  # of the arrays that are not the fine model's
FLOOR = 1e-12  # keeps a division defined where the fine model rules out all the parts


@dataclass(frozen=True)
class SplitModel(Model):
    fine: Model
    coarse: Model
    joined: Mask  # (classes, classes): which are parts of one class; true on the diagonal
    multi_label: bool

    def scores(self, features: Features) -> Floats:
        both = (model.probabilities(model.scores(features)) for model in (self.fine, self.coarse))
        return as_scores(self._divided(*both), self.multi_label).astype(np.float32)

    def _divided(self, fine: Floats, coarse: Floats) -> Floats:
        fine = np.clip(fine.astype(np.float64), FLOOR, 1 - FLOOR)
        if self.multi_label:  # each part's chance, given that there is at least one
            return np.asarray(coarse * fine / -np.expm1(np.log1p(-fine) @ self.joined))
        return np.asarray((coarse @ self.joined) * fine / (fine @ self.joined))

    def arrays(self) -> Arrays:
        return self.fine.arrays() | nest(
            PREFIX, nest("coarse", self.coarse.arrays()) | {"joined": self.joined}
        )

    def compact(self) -> Arrays:
        """The coarse model is fitted again instead: it is only needed until the labels are answered."""
        return self.fine.compact()

    @property
    def base(self) -> Model:
        return self.fine.base

    @property
    def calibrated(self) -> bool:
        return self.fine.calibrated

    def held_out(self) -> Floats | None:
        fine, coarse = self.fine.held_out(), self.coarse.held_out()
        return None if fine is None or coarse is None else self._divided(fine, coarse[: len(fine)])

    def refitted(self, training: Training) -> Self | None:
        fine, coarse = self.fine.refitted(training), self.coarse.refitted(_coarse(training, self.joined))
        return replace(self, fine=fine, coarse=coarse) if fine and coarse else None

    def quick(self) -> Self | None:
        fine, coarse = self.fine.quick(), self.coarse.quick()
        return replace(self, fine=fine, coarse=coarse) if fine and coarse else None

    def posterior(self) -> Posterior | None:
        return self.fine.posterior()

    def term_counts(self) -> list[Counted]:
        return self.fine.term_counts()


def with_splits(learner: AnyLearner) -> Learner[Model]:
    """Wrap a learner so that it also learns from outdated labels. Without any, nothing changes."""
    return Learner(partial(_fit, learner), partial(_load, learner), partial(_expand, learner))


def _fit(learner: Learner[Model], training: Training, rng: Generator, previous: Model | None) -> Model:
    fine = learner.fit(training, rng, previous and previous.base)
    return _with_coarse(learner, fine, training)


def _expand(learner: Learner[Model], arrays: Arrays, training: Training) -> Model:
    return _with_coarse(learner, learner.expand(arrays, training), training)


def _load(learner: Learner[Model], arrays: Arrays) -> Model:
    fine = learner.load({name: array for name, array in arrays.items() if not name.startswith(f"{PREFIX}.")})
    if not (own := unnest(PREFIX, arrays)):
        return fine
    return SplitModel(fine, learner.load(unnest("coarse", own)), own["joined"], fine.multi_label)


def _with_coarse(learner: Learner[Model], fine: Model, training: Training) -> Model:
    if not training.outdated:
        return fine
    linked = np.eye(training.targets.shape[1], dtype=np.bool_)
    for parts in training.outdated.splits:
        linked[parts[0], list(parts)] = True
    _, wholes = connected_components(linked, directed=False)
    joined = wholes[:, None] == wholes
    coarse = learner.fit(_coarse(training, joined), generator(0, "coarse"), None)
    return SplitModel(fine, coarse, joined, training.multi_label)


def _coarse(training: Training, joined: Mask) -> Training:
    """Every label, the present ones first. Where a label is one class, the first part stands for them all."""
    rows, targets = training.rows, training.targets
    if outdated := training.outdated:
        rows, targets = np.append(rows, outdated.rows), np.vstack([targets, outdated.possible])
    targets = targets @ joined
    if not training.multi_label:
        targets = np.eye(len(joined), dtype=np.bool_)[targets.argmax(axis=1)]
    return replace(training, rows=rows, targets=targets, checkpoint=None, outdated=None, strengths=None)
