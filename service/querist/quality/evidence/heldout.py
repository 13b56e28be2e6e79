"""Models that have learnt only some of the labels, and what they say about the others."""

from dataclasses import replace

import numpy as np
from scipy.special import logit

from querist.features.arrays import Floats, Ids, generator
from querist.sessions.history import Fit
from querist.sessions.state import SessionState

FOLDS = 5


def is_calibrated(fit: Fit) -> bool:
    """A model that keeps held-out predictions has fitted its probabilities to them."""
    return hasattr(fit.model, "held_out")


def refit(state: SessionState, fit: Fit, places: Ids) -> Fit:
    """The model of these training rows alone."""
    training = replace(fit.training, rows=fit.training.rows[places], targets=fit.training.targets[places])
    rng = generator(state.settings.seed, "learn", len(places))
    return Fit(fit.seq, training, state.history.learner.fit(training, rng, fit.model))


def held_out(state: SessionState, fit: Fit, places: Ids) -> tuple[Floats, Floats]:
    """Probabilities and log-odds of these training rows: leave-one-out if offered, else cross-validated."""
    if leave_one_out := getattr(fit.model, "held_out", None):
        proba = leave_one_out()[places]
        inside = np.clip(proba.astype(np.float64), 1e-30, 1 - 1e-9)
        return proba, logit(inside) if fit.training.multi_label else np.log(inside)
    count, classes = fit.training.targets.shape
    scores = np.empty((len(places), classes))
    shuffled = generator(state.settings.seed, "folds", count).permutation(len(places))
    for fold in np.array_split(shuffled, min(FOLDS, len(places))):
        rest = np.delete(np.arange(count), places[fold])
        scores[fold] = refit(state, fit, rest).model.scores(fit.training.features[places[fold]])
    return fit.model.probabilities(scores), scores
