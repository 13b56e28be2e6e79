"""Makes a learner of a plain classifier, by handling multi-label sessions and classes without labels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np
from numpy.random import Generator

from querist.features.arrays import Arrays, Floats, Ids, Mask, nest, unnest
from querist.features.matrix import Features
from querist.learners.model import Learner, Model, Training

ABSENT = 30  # how far a class without labels scores below the rest


class Classifier(Protocol):
    def scores(self, features: Features) -> Floats:
        """(n, classes) log-odds, up to a constant a row."""

    def arrays(self) -> Arrays: ...


Kind = TypeVar("Kind", bound=Classifier)


@dataclass(frozen=True)
class Task(Generic[Kind]):
    """One choice among classes."""

    counts: Ids  # labels of each class
    classifier: Kind | None  # of the classes that have labels, once there are two

    def scores(self, features: Features) -> Floats:
        if self.classifier is None:
            return np.tile(np.log1p(self.counts, dtype=np.float32), (len(features), 1))
        known = self.classifier.scores(features)
        if self.counts.all():
            return known
        scores = np.repeat(known.min(axis=1, keepdims=True) - ABSENT, len(self.counts), axis=1)
        scores[:, self.counts > 0] = known
        return scores


@dataclass(frozen=True)
class Tasks(Model, Generic[Kind]):
    """A single task, or in a multi-label session one for each class against the rest (Davy 2009, 2.6.5)."""

    tasks: list[Task[Kind]]
    multi_label: bool

    def scores(self, features: Features) -> Floats:
        if not self.multi_label:
            return self.tasks[0].scores(features)
        return np.hstack([np.diff(task.scores(features)) for task in self.tasks])

    def arrays(self) -> Arrays:
        arrays: Arrays = {
            "counts": np.array([task.counts for task in self.tasks]),
            "multi_label": np.array([self.multi_label]),
        }
        for number, task in enumerate(self.tasks):
            if task.classifier:
                arrays |= nest(str(number), task.classifier.arrays())
        return arrays


def learner(
    train: Callable[[Features, Mask, Generator], Kind],
    restore: Callable[[Arrays], Kind],
    model: Callable[[list[Task[Kind]], bool], Tasks[Kind]] = Tasks,
) -> Learner[Tasks[Kind]]:
    """Build a learner. `train` gets one class a row, and only classes that have labels: two or more."""

    def fit(training: Training, rng: Generator, previous: Model | None) -> Tasks[Kind]:
        def solve(targets: Mask) -> Task[Kind]:
            counts = targets.sum(axis=0)
            enough = np.count_nonzero(counts) > 1
            return Task(counts, train(training.features, targets[:, counts > 0], rng) if enough else None)

        if training.multi_label:
            return model([solve(np.column_stack([~has, has])) for has in training.targets.T], True)
        return model([solve(training.targets)], False)

    def load(arrays: Arrays) -> Tasks[Kind]:
        tasks = [
            Task(counts, restore(stored) if (stored := unnest(str(number), arrays)) else None)
            for number, counts in enumerate(arrays["counts"])
        ]
        return model(tasks, bool(arrays["multi_label"][0]))

    return Learner(fit, load)
