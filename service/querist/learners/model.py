"""What every learner is given and gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from querist.features.arrays import Arrays, Floats, Ids, Mask
from querist.features.matrix import Features
from querist.features.table import FeatureTable


@dataclass(frozen=True)
class Training:
    """May be empty, and any class may have no label."""

    rows: Ids  # (n,), in order of first labelling
    targets: Mask  # (n, classes)
    multi_label: bool
    table: FeatureTable  # the whole pool, labelled or not
    names: Features | None = None  # (classes,), from `FeatureTransform.describe`
    sought: int = 0  # the position of the class that `find` names

    @cached_property
    def features(self) -> Features:
        return self.table.take(self.rows)


class Model(Protocol):
    """Never changes once fitted."""

    def scores(self, features: Features) -> Floats:
        """(n, classes) log-odds, up to a constant a row; they order what `probabilities` rounds to 0 or 1."""

    def probabilities(self, scores: Floats) -> Floats:
        """Rows sum to one, unless the session is multi-label."""

    def arrays(self) -> Arrays:
        """All that `scores` and `probabilities` need."""


@dataclass(frozen=True)
class Learner:
    """`fit` may be handed another model of the same table, to save work: the result does not depend on it."""

    fit: Callable[[Training, Generator, Model | None], Model]
    load: Callable[[Arrays], Model]

    def compact(self, model: Model) -> Arrays:
        """The least from which `expand` rebuilds the model, given what it was trained on."""
        return model.arrays()

    def expand(self, arrays: Arrays, training: Training) -> Model:
        """A model that predicts as the compacted one did, without a refit."""
        return self.load(arrays)


def probabilities(scores: Floats, multi_label: bool) -> Floats:
    if multi_label:
        return np.asarray(expit(scores))
    odds = np.array(scores.T, order="C")  # a class a row: NumPy is slow along a short last axis
    odds -= odds.max(axis=0)
    np.exp(odds, out=odds)
    odds /= odds.sum(axis=0)
    return odds.T


def decide(proba: Floats, multi_label: bool) -> Mask:
    """(n, classes): the predicted classes."""
    if multi_label:
        return proba >= 0.5
    chosen: Mask = proba.argmax(axis=1)[:, None] == range(proba.shape[1])
    return chosen
