"""Fitting a copy to a model's scores on the pool, and measuring it on documents that it has not seen."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from querist.engine.fast.ridge import dense_ridge, sparse_ridge
from querist.engine.fast.sample import Terms, TermSample
from querist.engine.fast.share import cheapest_limits, fit_beliefs
from querist.engine.fast.term_copy import MiddleStep, TermCopy, margins, middle_encoders, vocabulary_of
from querist.features.arrays import Floats, Ids, Mask, generator
from querist.features.columns import unit_rows
from querist.features.matrix import Features
from querist.learners.newton import fit_logistic
from querist.learners.scores import probabilities
from querist.quality.evidence.heldout import refit
from querist.sessions.history import Fit
from querist.sessions.state import SessionState

FOLDS = 5
SUREST = 5.0  # log-odds are cut off here, so that the copy spends its weights on the close races
FEWEST = 200  # documents; fewer cannot measure half a point
MOST_CLASSES = 256  # each adds 80 KB to a model file
LABELS = 8_192  # people's newest, which the copy is measured on
# Of the pool's texts, those with the fewest known terms go on to the full model whatever their margin. So
# does any new text with as few, such as one in another language.
UNFAMILIAR = 0.01
WORTHWHILE = 0.9  # a copy that leaves more than this of the encoders' work is not used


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
        """(2, left-out rows, classes): their scores by copies of the others', on terms and on embeddings."""
        kept = ~left_out
        by_terms = sparse_ridge(terms.weights[kept], scores[kept])(new.weights[left_out])
        return np.array([by_terms, dense_ridge(terms.pooled[kept], scores[kept])(terms.pooled[left_out])])

    # On unlabelled rows, it is the model itself that the copies are measured against.
    scores = _cut_off(fit.model.scores(features), multi_label)
    unseen = np.array([scores] * 3)  # of the model, the copy and the middle step
    for fold in range(FOLDS):
        unseen[1:, folds == fold] = copied(scores, folds == fold)
    blend, offset = _blend(unseen[1:], scores)
    _, learnt, places = np.intersect1d(terms.rows, training.rows, return_indices=True)
    unseen[:, learnt] = _without_labels(state, fit, terms.rows, features, folds, copied)[:, learnt]
    unseen[2] = np.tensordot(blend, unseen[1:], 1) + offset
    unseen = unseen[: 2 + bool(encoders := middle_encoders(sample.transform))]

    checked = np.isin(terms.rows[learnt], human)
    evidence, truth = unseen[:, learnt[checked]], training.targets[places[checked]]
    coverage = max(float(np.quantile(new.coverage[uniform], UNFAMILIAR)), 1e-9)
    unfamiliar, beliefs = new.coverage < coverage, fit_beliefs(evidence[:2], truth, multi_label)
    limits = cheapest_limits(unseen[:, uniform], unfamiliar[uniform], beliefs, multi_label, rng)
    if limits.cost > WORTHWHILE:
        return None

    scales = [_scale(each, truth, multi_label) for each in evidence[1:]]
    by_terms, middle = sparse_ridge(terms.weights, scores), None
    if encoders:
        weights, intercept = dense_ridge(terms.pooled, scores)
        middle = MiddleStep(
            float(scales[1] * blend[0] / scales[0]),
            (scales[1] * blend[1] * weights).astype(np.float32),
            scales[1] * (blend[1] * intercept + offset),
            scales[1] * limits.margins[1],
        )
    final = TermCopy(
        vocabulary_of(sample.transform),
        encoders,
        (scales[0] * by_terms.weights).astype(np.float16).astype(np.float32),  # as a file holds them
        scales[0] * by_terms.intercept,
        middle,
        multi_label,
        least_margin=scales[0] * limits.margins[0],
        least_coverage=coverage,
        share=float(limits.doubtful[-1].mean()),
    )
    said, doubtful = np.zeros_like(scores), np.ones(len(scores), np.bool_)
    for own, scale, least in zip(unseen[1:], scales, limits.margins, strict=True):
        said[doubtful] = scale * own[doubtful]
        doubtful &= unfamiliar | (margins(own, multi_label) < least)
    return FittedCopy(final, terms.rows, probabilities(said, multi_label), doubtful)


def _blend(copies: Floats, scores: Floats) -> tuple[Floats, Floats]:
    """The two copies' weights in the sum that is nearest to the model's scores, and that sum's intercept."""
    centre = scores.mean(axis=0)
    weights = np.linalg.lstsq((copies - centre).reshape(2, -1).T, (scores - centre).ravel())[0]
    return weights, (1 - weights.sum()) * centre


def _scale(scores: Floats, truth: Mask, multi_label: bool) -> float:
    """The factor that makes these log-odds fit people's labels."""
    one = np.ones(1)
    return float(
        fit_logistic(scores[None], truth, one, one, multi_label=multi_label, lowest=one / 10).mean[0]
    )


def _without_labels(
    state: SessionState,
    fit: Fit,
    rows: Ids,
    features: Features,
    folds: Ids,
    copied: Callable[[Floats, Mask], Floats],
) -> Floats:
    """(3, rows, classes): labelled rows' log-odds by a model without their fold, and by its two copies.

    The model is refitted, or a label would reach the copy through the scores of similar documents.
    """
    training = fit.training
    found = np.zeros((3, len(features), training.targets.shape[1]))
    for fold in range(FOLDS):
        left_out = folds == fold
        if (kept := ~np.isin(training.rows, rows[left_out])).all():
            continue
        model = refit(state, fit, np.flatnonzero(kept)).model
        scores = _cut_off(model.scores(features), training.multi_label)
        found[:, left_out] = scores[left_out], *copied(scores, left_out)
    return found


def _as_new(terms: Terms, uniform: Mask) -> Terms:
    """The sample's texts as new ones are read: without a text, the vocabulary would lack its rarest terms."""
    documents = terms.weights[uniform].sign().sum(axis=0)
    rare = documents <= max(documents.min(initial=len(uniform)), 2)
    weights, counts = terms.weights.copy(), np.diff(terms.weights.indptr)
    weights.data[rare[weights.indices] & np.repeat(uniform, counts)] = 0
    weights.eliminate_zeros()
    coverage = terms.coverage * np.diff(weights.indptr) / np.maximum(counts, 1)
    return terms._replace(weights=unit_rows(weights), coverage=coverage)


def _cut_off(scores: Floats, multi_label: bool) -> Floats:
    if multi_label:
        return np.clip(scores, -SUREST, SUREST)
    behind = np.maximum(scores - scores.max(axis=1, keepdims=True), -SUREST)
    return np.asarray(behind - behind.mean(axis=1, keepdims=True))
