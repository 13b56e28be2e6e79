"""Linear support vector machines and logistic regression, each class against the rest."""

import threading
import warnings
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from numpy.random import Generator
from pydantic import Field
from scipy.sparse import csr_array, hstack

from querist.features.arrays import Arrays, Mask
from querist.features.columns import keep_columns
from querist.features.matrix import Features
from querist.learners.linear_function import Linear
from querist.learners.model import AnyLearner
from querist.learners.tasks import learner

Cost = Annotated[float, Field(ge=1e-4, le=1e4, description="Cost of errors: lower regularises more")]
_LIBLINEAR = threading.Lock()  # its random generator is shared by the whole process


class Decisions(Linear):
    """Scores are decision values; with two classes, minus and plus half the gap between them."""

    @classmethod
    def load(cls, arrays: Arrays) -> "Decisions":
        """`weights` has a row for each dense dimension, then for each of the sparse `columns`."""
        weights, columns = arrays["weights"], arrays["columns"]
        dense, sparse = np.split(weights, [len(weights) - len(columns)])
        return cls.of(dense, columns, sparse, arrays["bias"])

    def arrays(self) -> Arrays:
        return {
            "weights": np.vstack([self.dense, self.sparse[1:]]),
            "columns": self.columns,
            "bias": self.bias,
        }


def _linear(solver: Callable[[int], Any], two_class_scale: float) -> AnyLearner:
    def train(features: Features, targets: Mask, rng: Generator) -> Decisions:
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
        weights, bias = (found[:-1] / length).astype(np.float32), found[-1].astype(np.float32)
        return Decisions.load({"weights": weights, "columns": columns, "bias": bias})

    return learner(train, Decisions.load)


def svm(cost: Cost = 1.0) -> AnyLearner:
    """A document lies inside the margin when its top two scores are less than 2 apart."""

    def solver(seed: int) -> Any:
        from sklearn.svm import LinearSVC

        return LinearSVC(C=cost, loss="hinge", tol=0.01, random_state=seed)

    return _linear(solver, 1)


def logistic(cost: Cost = 10.0) -> AnyLearner:
    def solver(seed: int) -> Any:
        from sklearn.linear_model import LogisticRegression

        return LogisticRegression(C=cost, solver="liblinear", tol=0.01, random_state=seed)

    return _linear(solver, 0.5)
