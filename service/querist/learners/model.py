"""What every learner is given and gives back."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np
from numpy.random import Generator

from querist.features.arrays import NO_IDS, Arrays, Floats, Ids, Mask
from querist.features.matrix import Features
from querist.features.table import FeatureTable
from querist.learners.scores import as_scores, decide, probabilities
from querist.learners.term_counts import Counted
from querist.learners.weak_source import Source

__all__ = [
    "CHECKPOINT_EVERY",
    "AnyLearner",
    "Learner",
    "Model",
    "OutdatedLabels",
    "Posterior",
    "Training",
    "decide",
    "probabilities",
]

CHECKPOINT_EVERY = (
    256  # changes of labels; more makes a large fit's full solves rarer, and its updates dearer
)


class OutdatedLabels(NamedTuple):
    """Labels of classes that have since been split."""

    rows: Ids  # (m,), none of which has another label
    possible: Mask  # (m, classes): what each may stand for
    splits: frozenset[tuple[int, ...]]  # the parts of each of those classes


@dataclass(frozen=True)
class Training:
    """The labels to learn from. There may be none, and any class may have no label."""

    rows: Ids  # (n,), in order of first labelling
    targets: Mask  # (n, classes)
    multi_label: bool
    table: FeatureTable  # the whole pool, labelled or not
    names: Features | None = None  # (classes,), from `FeatureTransform.describe`
    sought: int = 0  # the position of the class that `find` names
    # Gives `rows`, `targets` and `strengths` at the last multiple of CHECKPOINT_EVERY changes. Every worker
    # reads the same ones from the log, so a learner may solve for those once, and update the solution.
    checkpoint: Callable[[], tuple[Ids, Mask, Floats | None]] | None = None
    sources: tuple[Source, ...] = ()  # of weak labels
    overlap: float = 1.0  # the mean number of weak labels on a document that has any
    unverified: Ids = field(default_factory=lambda: NO_IDS)  # with sources: `rows` that no person labelled
    outdated: OutdatedLabels | None = None
    strengths: Floats | None = None  # (n,), up to 1: less for the labels of less reliable people

    @cached_property
    def features(self) -> Features:
        return self.table.take(self.rows)

    def only(self, places: Ids) -> Self:
        """With the labels at these places alone."""
        strengths = None if self.strengths is None else self.strengths[places]
        return replace(self, rows=self.rows[places], targets=self.targets[places], strengths=strengths)


class Posterior(Protocol):
    """A Gaussian process whose regression, times `sharpness`, gives the scores."""

    @property
    def multi_label(self) -> bool: ...

    @property
    def sharpness(self) -> float: ...

    def scores(self, features: Features) -> Floats: ...

    def covariance(self, training: Training, rows: Ids, count: int) -> Floats:
        """(rows, the first `count` of them): the posterior covariance of a class's regression."""


class Model(ABC):
    """A fitted classifier, which never changes.

    Every model scores and can be stored. The other methods are optional: by default they answer None, or
    nothing, and callers then fall back on a general way. A model that wraps another forwards them all.
    """

    multi_label: bool

    @abstractmethod
    def scores(self, features: Features) -> Floats:
        """(n, classes) log-odds, up to a constant a row; they order what `probabilities` rounds to 0 or 1."""

    def probabilities(self, scores: Floats) -> Floats:
        """Rows sum to one, unless the session is multi-label."""
        return probabilities(scores, self.multi_label)

    @abstractmethod
    def arrays(self) -> Arrays:
        """All that `Learner.load` needs to rebuild a model with the same scores."""

    def compact(self) -> Arrays:
        """The same for `Learner.expand`, which also gets the training set and so may need less."""
        return self.arrays()

    @property
    def base(self) -> "Model":
        """The learner's own model, without any wrapper such as that for weak labels."""
        return self

    @property
    def calibrated(self) -> bool:
        """Whether its probabilities were fitted to held-out predictions, and so can be taken as they are."""
        return False

    def held_out(self) -> Floats | None:
        """Each training row's probabilities, had it been left out. A loaded model has none."""
        return None

    def unseen(self, training: Training, rows: Ids) -> Floats | None:
        """The scores of any pool rows, each without its own label and its own weak labels.

        `training` is what the model learnt. None if that has some of the rows and `held_out` is None.
        """
        scores = self._without_own_weak_labels(training, rows)
        learnt = np.isin(rows, training.rows)
        if learnt.any():
            if (held_out := self.held_out()) is None:
                return None
            order = np.argsort(training.rows)
            places = order[np.searchsorted(training.rows, rows[learnt], sorter=order)]
            scores[learnt] = as_scores(held_out[places], self.multi_label)
        return scores

    def _without_own_weak_labels(self, training: Training, rows: Ids) -> Floats:
        return training.table.apply(self.scores, rows)

    def refitted(self, training: Training) -> "Model | None":
        """The model of other labels, with whatever was tuned to the present ones held fixed."""
        return None

    def quick(self) -> "Model | None":
        """A rougher model that is cheap enough to score a large pool, to draw up a shortlist."""
        return None

    def posterior(self) -> Posterior | None:
        """Its Gaussian process, which says how one more label would move the scores."""
        return None

    def term_counts(self) -> list[Counted]:
        """Its naive Bayes classifiers, which say the same from their counts."""
        return []


Fitted = TypeVar("Fitted", bound=Model)


@dataclass(frozen=True)
class Learner(Generic[Fitted]):
    # May be given an earlier model of the same table, to save work. The result does not depend on it.
    fit: Callable[[Training, Generator, Fitted | None], Fitted]
    load: Callable[[Arrays], Fitted]  # from `Model.arrays`
    rebuild: Callable[[Arrays, Training], Fitted] | None = None  # from `Model.compact`, if that differs

    def expand(self, arrays: Arrays, training: Training) -> Fitted:
        """The model that `Model.compact` gave these arrays, without a refit. It can only predict."""
        return self.rebuild(arrays, training) if self.rebuild else self.load(arrays)


AnyLearner = Learner[Any]
