"""Makes a full learner of a plain classifier: any classes may lack labels, and labels may overlap."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.random import Generator

from querist.features.arrays import Arrays, Floats, Ids, Mask, nest, unnest
from querist.features.matrix import Features
from querist.learners.model import Learner, Model, Training, probabilities

ABSENT = 30  # how far a class without labels scores below the rest


class Classifier(Protocol):
    def scores(self, features: Features) -> Floats:
        """(n, classes) log-odds, up to a constant a row."""

    def arrays(self) -> Arrays: ...


@dataclass(frozen=True)
class Task:
    """One choice among classes."""

    counts: Ids  # labels of each class
    classifier: Classifier | None  # of the classes that have labels, once there are two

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
class Tasks:
    """A single task, or with overlapping labels one for each class against the rest (Davy 2009, 2.6.5)."""

    tasks: list[Task]
    multi_label: bool

    def scores(self, features: Features) -> Floats:
        if not self.multi_label:
            return self.tasks[0].scores(features)
        return np.hstack([np.diff(task.scores(features)) for task in self.tasks])

    def probabilities(self, scores: Floats) -> Floats:
        return probabilities(scores, self.multi_label)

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
    train: Callable[[Features, Mask, Generator], Classifier], restore: Callable[[Arrays], Classifier]
) -> Learner:
    """`train` gets one class a row, and at least two classes, each with a label."""

    def fit(training: Training, rng: Generator, previous: Model | None) -> Tasks:
        def solve(targets: Mask) -> Task:
            counts = targets.sum(axis=0)
            enough = np.count_nonzero(counts) > 1
            return Task(counts, train(training.features, targets[:, counts > 0], rng) if enough else None)

        if training.multi_label:
            return Tasks([solve(np.column_stack([~has, has])) for has in training.targets.T], True)
        return Tasks([solve(training.targets)], False)

    def load(arrays: Arrays) -> Tasks:
        tasks = [
            Task(counts, restore(stored) if (stored := unnest(str(number), arrays)) else None)
            for number, counts in enumerate(arrays["counts"])
        ]
        return Tasks(tasks, bool(arrays["multi_label"][0]))

    return Learner(fit, load)
