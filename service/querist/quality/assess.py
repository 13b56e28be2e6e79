"""All the quality figures at one point of the label log."""

import numpy as np

from querist.features.arrays import Mask
from querist.features.matrix import Features
from querist.learners.model import decide
from querist.quality.evidence.changes import doubts, waiting_for_changes
from querist.quality.evidence.noise import measured_noise
from querist.quality.evidence.predicted import Predicted
from querist.quality.evidence.sample import Samples
from querist.quality.evidence.scores import held_out_scores
from querist.quality.labels.people import people_quality, waiting_for_checks
from querist.quality.labels.sources import sources
from querist.quality.model.classes import class_counts, class_scores
from querist.quality.model.confusion import confusions
from querist.quality.model.estimate import accuracy, confidence
from querist.quality.model.progress import Progress
from querist.quality.model.stopping import Evidence, advise, spent, waiting_for_overlap
from querist.quality.predictions.automation import PRECISIONS, automation
from querist.quality.search.screening import assess_search
from querist.quality.table.accuracy import table_accuracy
from querist.quality.table.advice import finish_advice, finish_progress
from querist.quality.table.counts import with_row_counts
from querist.quality.table.finish import Finishing
from querist.quality.table.labelled import LabelledTable
from querist.quality.table.precision import Precision
from querist.schemas.models import LATEST
from querist.schemas.quality import Accuracy, Advice, Automation, ClassScores, Missing, Quality, TableQuality
from querist.sessions.state import SessionState
from querist.sessions.timeline import Flag
from querist.strategies.measures import cem

_UNLEARNT = Missing(kind="labels", message="There is no model yet.")
NO_MODEL = Advice(advised=False, reason=_UNLEARNT.message, missing=[_UNLEARNT])
_UNCHECKED = Missing(
    kind="labels", message="The model has only weak labels. People's answers will check them."
)
UNCHECKED = Advice(advised=False, reason=_UNCHECKED.message, missing=[_UNCHECKED])


def assess(state: SessionState, seq: int, test: tuple[Features, Mask] | None = None) -> Quality:
    """The model's quality after `seq` log events. `test` holds labelled test documents and their targets."""
    samples = Samples.at(state, seq)
    return _held_back(_figures(state, seq, samples, test), state, seq, samples)


def _held_back(quality: Quality, state: SessionState, seq: int, samples: Samples) -> Quality:
    """No stop is advised while a change of classes waits for answers."""
    if missing := waiting_for_changes(state, seq, samples.standing):
        quality.stop = Advice(
            advised=False, reason=" ".join(each.message for each in missing), missing=missing
        )
    return quality


def _figures(state: SessionState, seq: int, samples: Samples, test: tuple[Features, Mask] | None) -> Quality:
    settings, log = state.settings, state.label_log
    names, multi_label = settings.class_names, settings.multi_label
    labelled, targets = log.at(seq)
    labels = targets.sum(axis=0).tolist()
    fit, noise = state.history.at(seq), measured_noise(state, seq)
    found, settled = assess_search(state, seq) if settings.find else (None, spent(settings, samples))
    quality = Quality(
        labels=len(labelled),
        audits=samples.count(Flag.AUDIT, Flag.HUMAN),
        skipped_audits=samples.count(Flag.AUDIT, Flag.SKIPPED),
        classes=[ClassScores(name=name, labels=count) for name, count in zip(names, labels, strict=True)],
        people=people_quality(state, noise),
        sources=sources(log, seq, samples, noise),
        find=found,
        stop=settled or (UNCHECKED if fit.trained else NO_MODEL),
    )
    if not len(fit.training.rows) or not len(samples.pool):
        return quality

    predicted = Predicted.of(state, fit, samples, noise)
    counts = class_counts(predicted)
    quality.accuracy = accuracy(predicted)
    if quality.accuracy:
        quality.classes = class_scores(predicted, counts, names, labels)
    quality.automation = automation(predicted, samples, log)
    quality.confusions = confusions(predicted, log, names)
    unlabelled = predicted.rest[~samples.standing.has(Flag.LABELLED)[samples.rest]]
    if len(unlabelled):
        quality.cem = cem(decide(unlabelled, multi_label), multi_label)
        quality.confidence = float(confidence(unlabelled, multi_label).mean())
    if test and len(test[0]):
        quality.test = held_out_scores(decide(fit.proba(test[0]), multi_label), test[1], names)
    if settings.find:
        return quality

    progress = Progress.of(state, fit, samples, predicted)
    if len(fit.training.rows) > 1:
        quality.stability = progress.stability
    evidence = Evidence(state, fit, samples, predicted, counts, progress, quality)
    quality.stop = settled or advise(evidence, waiting_for_checks(state, noise))
    if quality.stop.advised and noise and quality.people and noise.doubt.sum() >= 1:
        quality.stop.reason += f" {quality.people.note}"
    return quality


def with_table(quality: Quality, table: LabelledTable) -> Quality:
    """Adds the figures of the table. With `finish`, the advice is about it too."""
    settings, samples = table.state.settings, table.samples
    sound = not len(doubts(table.state, table.seq, table.standing).unproven)
    figures = TableQuality(
        accuracy=table_accuracy(table) if sound else None,
        rows=table.lines.sum(),
        unchecked=(table.unchecked & ~table.standing.has(Flag.SKIPPED)).sum(),
        unencoded=(table.unchecked & ~table.state.table.has(np.arange(table.size))).sum(),
        model=table.model.name,
    )
    if figures.rows and sound:
        precision = Precision(table)
        figures.accepted = [Automation(precision=each, share=precision.share(each)) for each in PRECISIONS]
    quality = quality.model_copy(
        update={"table": figures, "classes": with_row_counts(quality.classes, table)}
    )
    if settings.finish:
        finishing = Finishing(table, settings.finish)
        quality.finish = progress = finish_progress(finishing)
        quality.stop = finish_advice(finishing, progress, list(waiting_for_overlap(settings, samples)))
        quality = _held_back(quality, table.state, table.seq, samples)
        if finishing.done:  # the certificate is firmer evidence than the interval
            seen = figures.accuracy or Accuracy(estimate=(1 + progress.guaranteed) / 2, low=0, high=1)
            figures.accuracy = Accuracy(**{name: max(value, progress.guaranteed) for name, value in seen})
    elif table.model.name != LATEST:
        note = f"The table comes from version {table.model.name}. This advice is about the newest model:"
        quality.stop = quality.stop.model_copy(update={"reason": f"{note} {quality.stop.reason}"})
    return quality


def without_table(quality: Quality, state: SessionState) -> Quality:
    """As `with_table`, while there is no model."""
    log = state.label_log
    repeats = sum(count - 1 for row, count in state.line_counts.items() if row not in log.deleted)
    documents = state.size - len(log.deleted)
    unchecked = documents - len(log.human) - len(log.skipped)
    table = TableQuality(accuracy=None, rows=documents + repeats, unchecked=unchecked, model=None)
    return quality.model_copy(
        update={"table": table, "stop": NO_MODEL if state.settings.finish else quality.stop}
    )
