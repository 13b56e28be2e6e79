import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_expit, log_softmax

from querist.learners.newton import fit_logistic


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("lowest", [None, np.array([0, -np.inf, 0.5])], ids=["free", "bounded"])
@pytest.mark.parametrize(("count", "start"), [(0, 1), (5, 1), (300, 1), (300, 8)])
def test_the_fit_equals_that_of_a_general_optimiser(multi_label, lowest, count, start):
    rng = np.random.default_rng(count)
    design, offset = rng.normal(size=(3, count, 4)), rng.normal(size=(1, 4))
    noisy = np.tensordot([-1, 2, 0], design, 1) + rng.gumbel(size=(count, 4))
    targets = noisy > 0 if multi_label else noisy == noisy.max(axis=1, keepdims=True)
    means, spreads = np.array([1.0, -1, 1]) * start, np.array([0.5, 2, 5])

    def loss(weights):
        scores = offset + np.tensordot(weights, design, 1)
        logs = (
            log_expit(np.where(targets, scores, -scores))
            if multi_label
            else log_softmax(scores, axis=1)[targets]
        )
        return np.square((weights - means) / spreads).sum() / 2 - logs.sum()

    bounds = None if lowest is None else [(each, None) for each in lowest]
    fitted = fit_logistic(
        design, targets, means, spreads, multi_label=multi_label, offset=offset, lowest=lowest
    )
    assert fitted.mean == pytest.approx(minimize(loss, means, bounds=bounds).x, abs=0.01)
    step = np.array([0.01, -0.02, 0.015])
    bend = loss(fitted.mean + step) + loss(fitted.mean - step) - 2 * loss(fitted.mean)
    assert step @ np.linalg.solve(fitted.covariance, step) == pytest.approx(bend, rel=0.1)
