"""Linear support vector machines and logistic regression, each class against the rest."""

import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.random import Generator
from pydantic import Field
from scipy.sparse import csr_array, hstack

from querist.features.arrays import Arrays, Floats, Ids, Mask
from querist.features.columns import keep_columns
from querist.features.matrix import Features
from querist.learners.model import Learner
from querist.learners.tasks import learner

Cost = Annotated[float, Field(ge=1e-4, le=1e4, description="Cost of errors: lower regularises more")]
_LIBLINEAR = threading.Lock()  # its random generator is shared by the whole process


@dataclass(frozen=True)
class Linear:
    """Scores are decision values; with two classes, minus and plus half the gap between them."""

    columns: Ids  # the sparse columns that have weights
    weights: Floats  # (dense + columns, classes)
    bias: Floats

    def scores(self, features: Features) -> Floats:
        width = features.codes.shape[1]
        spread = np.zeros((features.sparse.shape[1], len(self.bias)), np.float32)
        spread[self.columns] = self.weights[width:]
        scores: Floats = features.dense @ self.weights[:width] + features.sparse @ spread + self.bias
        return scores

    def arrays(self) -> Arrays:
        return dict(vars(self))


def _linear(solver: Callable[[int], Any], two_class_scale: float) -> Learner:
    def train(features: Features, targets: Mask, rng: Generator) -> Linear:
        from sklearn.exceptions import ConvergenceWarning

        columns = np.unique(features.sparse.indices).astype(np.int64)
        blocks = [csr_array(features.dense), keep_columns(features.sparse, columns)]
        rows = hstack(blocks, format="csr", dtype=np.float64)
        length = np.linalg.norm(rows.data) / np.sqrt(len(targets)) or 1  # so that `cost` suits any scale
        rows = hstack([rows / length, csr_array(np.ones((len(targets), 1)))], format="csr")
        binary = targets.shape[1] == 2
        machine = solver(int(rng.integers(2**31))).set_params(fit_intercept=False, dual=True, max_iter=100)
        with _LIBLINEAR, warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            found = np.array([machine.fit(rows, has).coef_[0] for has in targets.T[int(binary) :]]).T
        if binary:
            found = found * [-two_class_scale, two_class_scale]
        return Linear(columns, (found[:-1] / length).astype(np.float32), found[-1].astype(np.float32))

    return learner(train, lambda arrays: Linear(**arrays))


def svm(cost: Cost = 1.0) -> Learner:
    """A document lies inside the margin when its top two scores are less than 2 apart."""

    def solver(seed: int) -> Any:
        from sklearn.svm import LinearSVC

        return LinearSVC(C=cost, loss="hinge", tol=0.01, random_state=seed)

    return _linear(solver, 1)


def logistic(cost: Cost = 10.0) -> Learner:
    def solver(seed: int) -> Any:
        from sklearn.linear_model import LogisticRegression

        return LogisticRegression(C=cost, solver="liblinear", tol=0.01, random_state=seed)

    return _linear(solver, 0.5)
