"""Models that have learnt only some of the labels, and what they say about the others."""

from dataclasses import replace

import numpy as np

from querist.arrays import Floats, Ids, generator
from querist.history import Fit
from querist.study import Study

FOLDS = 5


def refit(study: Study, fit: Fit, places: Ids) -> Fit:
    """The model of these training rows alone."""
    training = replace(fit.training, rows=fit.training.rows[places], targets=fit.training.targets[places])
    rng = generator(study.spec.seed, "learn", len(places))
    return Fit(fit.seq, training, study.recipe.learner.fit(training, rng, fit.model))


def held_out(study: Study, fit: Fit, places: Ids) -> Floats:
    """Probabilities of these training rows: leave-one-out if the model offers it, else cross-validated."""
    if leave_one_out := getattr(fit.model, "held_out", None):
        return np.asarray(leave_one_out()[places])
    count, classes = fit.training.targets.shape
    proba = np.empty((len(places), classes))
    shuffled = generator(study.spec.seed, "folds", count).permutation(len(places))
    for fold in np.array_split(shuffled, min(FOLDS, len(places))):
        rest = np.delete(np.arange(count), places[fold])
        proba[fold] = refit(study, fit, rest).proba(fit.training.features[places[fold]])
    return proba
