"""Fitting a copy to a model's scores on the pool, and measuring it on documents that it has not seen."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from querist.engine.fast.sample import Terms, TermSample
from querist.engine.fast.share import fit_beliefs, least_margin
from querist.engine.fast.term_copy import TermCopy, margins, vocabulary_of
from querist.features.arrays import Floats, Ids, Mask, generator
from querist.features.columns import unit_rows
from querist.features.matrix import Features
from querist.learners.newton import fit_logistic
from querist.learners.scores import probabilities
from querist.quality.evidence.heldout import refit
from querist.sessions.history import Fit
from querist.sessions.state import SessionState

FOLDS = 5
RIDGE = 0.7  # less follows the sample's rare terms more closely
STEPS = 15  # of conjugate gradients; more change next to no label
SUREST = 5.0  # log-odds are cut off here, so that the copy spends its weights on the close races
FEWEST = 200  # documents; fewer cannot measure half a point
MOST_CLASSES = 256  # each adds 80 KB to a model file
LABELS = 8_192  # people's newest, which the copy is measured on
# Of the pool's texts, those with the fewest known terms go on to the encoders whatever their margin. So does
# any new text with as few, such as one in another language.
UNFAMILIAR = 0.01
WORTHWHILE = 0.9  # a copy that passes on more than this is not used


@dataclass(frozen=True)
class FittedCopy:
    """A copy, and what it says of the rows that it learnt when they and their labels are left out."""

    copy: TermCopy
    rows: Ids  # ascending
    proba: Floats
    doubtful: Mask


def fit_copy(state: SessionState, fit: Fit, sample: TermSample) -> FittedCopy | None:
    """None where a copy would save nothing."""
    training, log, multi_label = fit.training, state.label_log, fit.training.multi_label
    if not (sample.transform.encoders and log.has_choice and training.targets.shape[1] <= MOST_CLASSES):
        return None
    human = training.rows[np.isin(training.rows, log.human.at(fit.seq)[0])][-LABELS:]
    rows = np.setdiff1d(np.append(sample.rows, human), list(log.deleted.copy()))
    terms = sample.terms(rows[state.table.has(rows)])
    if (uniform := np.isin(terms.rows, sample.rows)).sum() < FEWEST:
        return None

    rng, features = generator(state.settings.seed, "copy"), state.table.take(terms.rows)
    folds, new = rng.permutation(len(features)) % FOLDS, _as_new(terms, uniform)

    def copied(scores: Floats, left_out: Mask) -> Floats:
        """The scores of the rows that are left out, by a copy of the others' scores."""
        weights, intercept = _ridge(terms.weights[~left_out], scores[~left_out])
        return np.asarray(new.weights[left_out] @ weights + intercept)

    _, learnt, places = np.intersect1d(terms.rows, training.rows, return_indices=True)
    checked = np.isin(terms.rows[learnt], human)
    truth, unlearnt = (
        training.targets[places[checked]],
        _without_labels(state, fit, terms.rows, features, folds, copied),
    )
    evidence = unlearnt[:, learnt[checked]]
    beliefs = fit_beliefs(evidence, truth, multi_label)
    one = np.ones(1)  # the copy's own log-odds are scaled to fit people's labels too
    scale = fit_logistic(evidence[1:], truth, one, one, multi_label=multi_label, lowest=one / 10).mean

    # On the other rows, it is the model itself that the copy is measured against.
    scores = _cut_off(fit.model.scores(features), multi_label)
    full, copy = scores.copy(), np.zeros_like(scores)
    for fold in range(FOLDS):
        copy[folds == fold] = copied(scores, folds == fold)
    full[learnt], copy[learnt] = unlearnt[:, learnt]

    coverage = max(float(np.quantile(new.coverage[uniform], UNFAMILIAR)), 1e-9)
    unfamiliar = new.coverage < coverage
    margin = least_margin(full[uniform], copy[uniform], unfamiliar[uniform], beliefs, multi_label, rng)
    doubtful = unfamiliar | (margins(copy, multi_label) < margin)
    if (share := float(doubtful[uniform].mean())) > WORTHWHILE:
        return None
    weights, intercept = _ridge(terms.weights, scores)
    final = TermCopy(
        vocabulary_of(sample.transform),
        (scale * weights).astype(np.float16).astype(np.float32),  # as a file holds them
        scale * intercept,
        multi_label,
        least_margin=float(scale[0] * margin),
        least_coverage=coverage,
        share=share,
    )
    return FittedCopy(final, terms.rows, probabilities(scale * copy, multi_label), doubtful)


def _without_labels(
    state: SessionState,
    fit: Fit,
    rows: Ids,
    features: Features,
    folds: Ids,
    copied: Callable[[Floats, Mask], Floats],
) -> Floats:
    """(2, rows, classes): labelled rows' log-odds by a model without their fold, and by that model's copy.

    The model is refitted, or a label would reach the copy through the scores of similar documents.
    """
    training = fit.training
    found = np.zeros((2, len(features), training.targets.shape[1]))
    for fold in range(FOLDS):
        left_out = folds == fold
        if (kept := ~np.isin(training.rows, rows[left_out])).all():
            continue
        model = refit(state, fit, np.flatnonzero(kept)).model
        scores = _cut_off(model.scores(features), training.multi_label)
        found[:, left_out] = scores[left_out], copied(scores, left_out)
    return found


def _as_new(terms: Terms, uniform: Mask) -> Terms:
    """The sample's texts as new ones are read: without a text, the vocabulary would lack its rarest terms."""
    documents = terms.weights[uniform].sign().sum(axis=0)
    rare = documents <= max(documents.min(initial=len(uniform)), 2)
    weights, counts = terms.weights.copy(), np.diff(terms.weights.indptr)
    weights.data[rare[weights.indices] & np.repeat(uniform, counts)] = 0
    weights.eliminate_zeros()
    coverage = terms.coverage * np.diff(weights.indptr) / np.maximum(counts, 1)
    return Terms(terms.rows, unit_rows(weights), coverage)


def _cut_off(scores: Floats, multi_label: bool) -> Floats:
    if multi_label:
        return np.clip(scores, -SUREST, SUREST)
    behind = np.maximum(scores - scores.max(axis=1, keepdims=True), -SUREST)
    return np.asarray(behind - behind.mean(axis=1, keepdims=True))


def _ridge(terms: csr_array, targets: Floats) -> tuple[Floats, Floats]:
    """Weights and intercept. Conjugate gradients on the dual, for all columns at once: SciPy's takes one."""
    intercept = targets.mean(axis=0)
    residual = (targets - intercept).astype(np.float32)
    dual, direction, squares = np.zeros_like(residual), residual.copy(), np.square(residual).sum(axis=0)
    for _ in range(STEPS):
        product = terms @ (terms.T @ direction) + RIDGE * direction
        step = squares / np.maximum((direction * product).sum(axis=0), 1e-20)
        dual += step * direction
        residual -= step * product
        before, squares = squares, np.square(residual).sum(axis=0)
        direction = residual + squares / np.maximum(before, 1e-20) * direction
    return terms.T @ dual, intercept
