"""Models that have learnt only some of the labels, and what they say about the others."""

import numpy as np

from querist.features.arrays import Floats, Ids, generator
from querist.learners.folds import cross_validated
from querist.learners.model import Model
from querist.learners.scores import as_scores
from querist.sessions.history import Fit
from querist.sessions.state import SessionState

FOLDS = 5


def refit(state: SessionState, fit: Fit, places: Ids) -> Fit:
    """The model of these training rows alone."""
    training = fit.training.only(places)
    rng = generator(state.settings.seed, "learn", len(places))
    return Fit(fit.seq, training, state.history.learner.fit(training, rng, fit.model))


def held_out(state: SessionState, fit: Fit, places: Ids) -> tuple[Floats, Floats]:
    """Probabilities and log-odds of these training rows: the model's own, or else cross-validated."""
    if (own := fit.model.held_out()) is not None:
        return own[places], as_scores(own[places], fit.training.multi_label)
    rng = generator(state.settings.seed, "folds", len(fit.training.rows))
    scores = cross_validated(state.history.learner, fit.training, places, FOLDS, rng).astype(np.float64)
    return fit.model.probabilities(scores), scores


def unseen(state: SessionState, fit: Fit, rows: Ids) -> Floats:
    """The scores of distinct pool rows, each without its own label and its own weak labels."""
    if (scores := fit.model.unseen(fit.training, rows)) is not None:
        return scores
    _, learnt, places = np.intersect1d(rows, fit.training.rows, assume_unique=True, return_indices=True)
    scores = state.table.apply(fit.model.scores, rows)
    # A row's fold does not depend on the other `rows`, so the download and its figures agree on it.
    count = len(fit.training.rows)
    folds = generator(state.settings.seed, "folds", count).permutation(count) % FOLDS
    for fold in np.unique(folds[places]).tolist():
        part = learnt[folds[places] == fold]
        scores[part] = state.table.apply(_without_fold(state, fit, folds, fold).scores, rows[part])
    return scores


def _without_fold(state: SessionState, fit: Fit, folds: Ids, fold: int) -> Model:
    """Fitted once for each `fit`. `folds` are those of its training rows."""
    cached = state.cache.get("fold models")
    if not cached or cached[0] is not fit:
        cached = state.cache["fold models"] = fit, {}
    models: dict[int, Model] = cached[1]
    if fold not in models:
        rest = fit.training.only(np.flatnonzero(folds != fold))
        models[fold] = state.history.learner.fit(rest, generator(state.settings.seed, "fold", fold), None)
    return models[fold]
