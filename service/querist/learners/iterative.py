"""Ridge regression on more labels than a factor can hold. Each function returns a dual and precisions."""

import numpy as np
from numpy.random import default_rng

from querist.features.arrays import Floats
from querist.learners.design import NOISE, Design

ITERATIONS = 100
TOLERANCE = 1e-4  # the share of the targets' energy that may remain
DAMPING = 4.0  # noise of the newest labels: it stands for all that the earlier ones have settled


def solve(design: Design, targets: Floats) -> tuple[Floats, Floats]:
    """Conjugate gradients; the precision is its mean, from a random probe (Hutchinson, 1989)."""
    # The preconditioner inverts the leading dense columns exactly, and takes the rest for noise.
    leading = design.dense[:, :256]
    inner = np.linalg.inv(leading.T @ leading + 2 * NOISE * np.eye(leading.shape[1]))
    inner = inner.astype(np.float32)

    probe = default_rng(0).choice(np.array([-1, 1], np.float32), len(targets))
    residual = np.column_stack([targets, probe])
    dual, direction = np.zeros_like(residual), np.zeros_like(residual)
    before, enough = np.ones(1, np.float32), TOLERANCE * np.vdot(residual, residual)
    for _ in range(ITERATIONS):
        eased = residual - leading @ (inner @ (leading.T @ residual))
        error = np.einsum("nc,nc->c", residual, eased) + 1e-20
        direction, before = eased + error / before * direction, error
        moved = design.covary(direction)
        length = error / (np.einsum("nc,nc->c", direction, moved) + 1e-20)
        dual += length * direction
        residual -= length * moved
        if np.vdot(residual, residual) < enough:
            break
    return dual[:, :-1], np.full(len(dual), probe @ dual[:, -1] / len(dual))


def step(design: Design, targets: Floats, settled: Floats) -> tuple[Floats, Floats]:
    """For the few rows after those whose dual is `settled`: a damped fit to what that gets wrong."""
    count, newest = len(settled), design.part(slice(len(settled), None))
    errors = (targets - design.covary(np.pad(settled, ((0, len(targets) - count), (0, 0)))))[count:]
    inverse = np.linalg.inv(newest.kernel(0, len(errors)) + DAMPING * np.eye(len(errors), dtype=np.float32))
    return inverse @ errors, inverse.diagonal()
