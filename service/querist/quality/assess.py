"""All the quality figures at one point of the label log."""

import numpy as np

from querist.features.arrays import Floats, Ids, Mask
from querist.features.matrix import Features
from querist.learners.model import decide
from querist.quality import estimate
from querist.quality.heldout import held_out, is_calibrated, refit
from querist.quality.sample import Samples
from querist.quality.scores import Counts, all_right, cem, held_out_scores
from querist.quality.stopping import Evidence, advise, spent
from querist.schemas.quality import Advice, ClassScores, Quality
from querist.sessions.history import Fit
from querist.sessions.state import SessionState

NO_MODEL = Advice(advised=False, reason="There is no model yet.")


def assess(state: SessionState, seq: int, test: tuple[Features, Mask] | None = None) -> Quality:
    """The quality after `seq` log events. `test` holds the labelled test documents, with their targets."""
    names, multi_label = state.settings.class_names, state.settings.multi_label
    labelled, targets = state.label_log.at(seq)
    labels = targets.sum(axis=0).tolist()
    fit = state.history.at(seq)
    samples = Samples.at(state, seq, labelled, fit.training.rows)
    finished = spent(state.settings.stop, len(labelled), samples.remaining)
    quality = Quality(
        labels=len(labelled),
        audits=samples.audits,
        skipped_audits=samples.skipped_audits,
        classes=[ClassScores(name=name, labels=count) for name, count in zip(names, labels, strict=True)],
        stop=finished or NO_MODEL,
    )
    if not len(fit.training.rows) or not len(samples.pool):
        return quality

    features = state.table.take(samples.pool)
    proba = fit.proba(features)
    predicted = decide(proba, multi_label)
    unlabelled = ~np.isin(samples.pool, labelled)
    if len(samples.audited) >= estimate.FEWEST_AUDITS:
        unseen, audited, truth = _as_if_unseen(state, fit, samples, proba)
        verdicts = decide(audited, multi_label)
        quality.accuracy = estimate.accuracy(
            float(estimate.confidence(unseen, multi_label).mean()),
            estimate.confidence(audited, multi_label),
            all_right(verdicts, truth),
            samples.unknown,
            is_calibrated(fit),
        )
        counts = estimate.class_counts(
            unseen, quality.accuracy.estimate, Counts.of(verdicts, truth), multi_label
        )
        quality.classes = counts.by_class(names, labels)
    if unlabelled.any():
        quality.cem = cem(predicted[unlabelled], multi_label)
        quality.confidence = float(estimate.confidence(proba[unlabelled], multi_label).mean())
    earlier = refit(state, fit, np.arange((len(fit.training.rows) + 1) // 2)).proba(features)
    if len(fit.training.rows) > 1:
        quality.stability = float(all_right(decide(earlier, multi_label), predicted).mean())
    if test and len(test[0]):
        quality.test = held_out_scores(decide(fit.proba(test[0]), multi_label), test[1], names)
    evidence = Evidence(state, fit, samples.pool[unlabelled], proba[unlabelled], earlier[unlabelled], quality)
    quality.stop = finished or advise(evidence)
    return quality


def _as_if_unseen(
    state: SessionState, fit: Fit, samples: Samples, proba: Floats
) -> tuple[Floats, Floats, Mask]:
    """Held-out probabilities of the pool sample and of the audited rows, and the labels of the latter."""
    rows = fit.training.rows
    _, in_sample, sampled = np.intersect1d(samples.pool, rows, return_indices=True)
    audited: Ids = np.flatnonzero(np.isin(rows, samples.audited))
    places = np.union1d(sampled, audited)
    unlearnt, _ = held_out(state, fit, places)
    unseen = proba.copy()
    unseen[in_sample] = unlearnt[np.searchsorted(places, sampled)]
    return unseen, unlearnt[np.searchsorted(places, audited)], fit.training.targets[audited]
