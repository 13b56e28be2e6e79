"""When to stop labelling (Davy 2009, section 3.3.4), and what is missing until then."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from querist.features.arrays import Ids, Mask
from querist.quality.evidence.intervals import sequential_bound
from querist.quality.evidence.predicted import Predicted
from querist.quality.evidence.sample import Samples
from querist.quality.evidence.scores import Counts
from querist.quality.evidence.uncertain import certain_counts
from querist.quality.model.drift import unlike
from querist.quality.model.estimate import confidence
from querist.quality.model.progress import Progress
from querist.schemas.quality import Advice, Missing, Quality
from querist.sessions.history import Fit
from querist.sessions.settings import SessionSettings
from querist.sessions.state import SessionState
from querist.sessions.timeline import Flag
from querist.strategies.measures import gaps

# Each of these trades early stops against wrong ones. benchmarks/quality.py measures both.
FEWEST_QUERIES = 100  # before these, class names can hold the predictions still while much is left to learn
WIDEST = 0.2  # accuracy interval beside which stopping is advised
CLOSE = 0.02  # the most that twice the labels may be likely to add
FEWEST_PER_CLASS = 5  # labels from people, to say anything of a class's recall
LOW_RECALL = 0.5
# Audits seldom meet a rare class. So it is still being found while the later half of the queries brought
# this share of its labelled or predicted documents, or while this share of it is thought to be neither.
NEWLY_FOUND, UNFOUND = 0.2, 0.25
# Under this share of the pool, one cluster of a rare class can pass for all of it until so many labels.
VERY_RARE, FEWEST_IF_VERY_RARE = 0.05, 200
MOST_WRONG_IMPORTS = 0.1  # as a share of all labels
NAMED = 3  # classes in one message
# The chance of ever reaching a target accuracy falsely, by the audits and by all of the pool's labels.
AUDIT_RISK, POOL_RISK = 0.045, 0.005

MARGIN = 2  # between an SVM's two highest decision values
DECLINES = 3


@dataclass(frozen=True)
class Evidence:
    state: SessionState
    fit: Fit
    samples: Samples
    predicted: Predicted
    counts: Counts  # over the pool
    progress: Progress
    quality: Quality  # all but the advice

    @property
    def unlabelled(self) -> Ids:
        """A uniform sample of the rows that the model has not learnt."""
        return self.samples.rest[~self.samples.standing.has(Flag.LABELLED)[self.samples.rest]]


Verdict = tuple[bool, str]  # whether a rule is met, and a sentence that says why


def spent(settings: SessionSettings, samples: Samples) -> Advice | None:
    """The advice that needs no model, if there is any."""
    labels, budget = samples.count(Flag.LABELLED), settings.stop.budget
    if labels and samples.standing.has(Flag.HUMAN | Flag.SKIPPED).sum() >= samples.size:
        return _advice("Every document is labelled or skipped.", list(waiting_for_overlap(settings, samples)))
    if budget and labels >= budget:
        return _advice(
            f"The budget of {budget:,} labels is spent.", list(waiting_for_overlap(settings, samples))
        )
    return None


def advise(evidence: Evidence, unchecked: Iterable[Missing] = ()) -> Advice:
    """A target accuracy takes the place of the rule. Neither is enough while anything else is missing."""
    stop, gain = evidence.state.settings.stop, evidence.progress.gain
    if stop.rule == "none" and not stop.target_accuracy:
        left = stop.budget and f"The budget has {stop.budget - evidence.quality.labels:,} labels left."
        return Advice(advised=False, reason=left or "No stopping rule is set.", gain=gain)

    missing = [*unchecked, *_new_documents(evidence), *_imports(evidence)]
    if stop.target_accuracy:
        met, reason = _target(stop.target_accuracy, evidence)
        missing += [*_classes(evidence), *([] if met else [Missing(kind="target", message=reason)])]
    elif too_early := list(_too_early(evidence)):
        reason, missing = "", [*missing, *too_early, *_audits(evidence), *_classes(evidence)]
    else:
        met, reason = RULES[stop.rule](evidence)
        missing += [] if met else [Missing(kind="improving", message=reason)]
        missing += [*_audits(evidence), *_classes(evidence)]
    advice = _advice(reason, [*missing, *waiting_for_overlap(evidence.state.settings, evidence.samples)])
    advice.gain = gain
    if advice.advised and (weak := _low_recall(evidence)).any():
        advice.reason += (
            f" The model misses much of {_named(evidence, weak)}, of which little is left to label."
        )
    if gain:
        advice.reason += f" Twice the labels are likely to add about {100 * gain.estimate:.1f} points."
    return advice


def _advice(reason: str, missing: list[Missing]) -> Advice:
    said = " ".join(each.message for each in missing)
    return Advice(advised=not missing, reason=said or reason, missing=missing)


def waiting_for_overlap(settings: SessionSettings, samples: Samples) -> Iterator[Missing]:
    standing = samples.standing
    short = (standing.people > 0) & (standing.people < settings.overlap)
    if waiting := int((short & ~standing.has(Flag.VERIFIED | Flag.FINAL)).sum()):
        verb = "document still waits" if waiting == 1 else "documents still wait"
        yield Missing(kind="overlap", message=f"{waiting:,} {verb} for another annotator.")


def _new_documents(evidence: Evidence) -> Iterator[Missing]:
    standing = evidence.samples.standing
    rows = np.flatnonzero(~standing.has(Flag.HUMAN | Flag.SKIPPED | Flag.DELETED))
    if count := unlike(evidence.fit, rows[evidence.state.table.has(rows)], evidence.samples.queries):
        message = f"Many of the newest {count:,} documents are unlike the labelled ones."
        yield Missing(kind="new_documents", message=message)


def _imports(evidence: Evidence) -> Iterator[Missing]:
    """A model can settle on an import's mistakes."""
    labels = evidence.quality.labels
    unverified = labels - evidence.samples.count(Flag.HUMAN)
    found = next((source.accuracy for source in evidence.quality.sources if not source.weak), None)
    if unverified * (1 - found.low if found else 1) > MOST_WRONG_IMPORTS * labels:
        message = "The imported labels have not been checked by audits yet."
        if found:
            message = (
                f"The model learns from {unverified:,} imported labels, "
                f"of which only {found.low:.0%} are sure to be right (up to {found.high:.0%} may be)."
            )
        yield Missing(kind="imports", message=message)


def _too_early(evidence: Evidence) -> Iterator[Missing]:
    """A model that knows too little can look settled."""
    queries = len(evidence.samples.queries)
    if queries < FEWEST_QUERIES:
        message = f"It is too early to tell after {queries} answers: it takes {FEWEST_QUERIES}."
        if queries < evidence.quality.labels:
            message += " Labels that were imported or picked by hand do not count."
        yield Missing(kind="labels", message=message)
    elif not len(evidence.samples.rest):
        yield Missing(kind="labels", message="The unlabelled documents have not been read yet.")


def _audits(evidence: Evidence) -> Iterator[Missing]:
    """The rules from the literature are as published, so they ask for no audits."""
    accuracy = evidence.quality.accuracy
    if evidence.state.settings.stop.rule != "stability":
        return
    if not accuracy:
        yield Missing(kind="audits", message="The accuracy is unknown until some audits are answered.")
    elif accuracy.high - accuracy.low > WIDEST:
        message = f"The accuracy could be anywhere from {accuracy.low:.0%} to {accuracy.high:.0%}."
        yield Missing(kind="audits", message=f"{message} More audits will narrow that.")


def _classes(evidence: Evidence) -> Iterator[Missing]:
    """A class holds the stop back only while the unlabelled documents can still do something for it."""
    predicted, counts, new = evidence.predicted, evidence.counts, evidence.progress.newly_found
    labels = predicted.truth.sum(axis=0)
    rare = counts.actual < predicted.size / (2 * (2 if predicted.multi_label else len(labels)))
    # Whether the unlabelled documents would hold one more, if they were as rich in it as the labelled ones.
    more_to_come = (labels + 1) * predicted.others >= len(predicted.rows)
    few = labels < FEWEST_PER_CLASS
    # Fewer documents may be left than the later half of the queries took, and so fewer finds.
    room = min(1, 2 * predicted.others / max(len(evidence.samples.queries), 1))
    grew = new is not None and room * new > NEWLY_FOUND
    low = _low_recall(evidence) & (grew | (counts.actual - labels > UNFOUND * counts.actual))
    unfound = counts.actual - counts.hits - (predicted.truth & ~predicted.classes).sum(axis=0)
    growing = rare & ~few & ~low & (grew | (unfound > UNFOUND * counts.actual))
    early = (counts.actual < VERY_RARE * predicted.size) & (len(predicted.rows) < FEWEST_IF_VERY_RARE)
    for which, sentence in (
        (
            few & more_to_come,
            f"Recall is unknown for {{}}, with fewer than {FEWEST_PER_CLASS} labels from people.",
        ),
        (low, "The model still misses much of {}."),
        (growing, "More documents of {} are still being found."),
        (
            rare & early & more_to_come & ~(few | low | growing),
            f"It takes {FEWEST_IF_VERY_RARE} labels to tell how much of the rare {{}} is missed.",
        ),
    ):
        if which.any():
            yield Missing(kind="class", message=sentence.format(_named(evidence, which)))


def _low_recall(evidence: Evidence) -> Mask:
    measured = evidence.predicted.truth.sum(axis=0) >= FEWEST_PER_CLASS
    return np.asarray(measured & (evidence.counts.hits < LOW_RECALL * evidence.counts.actual))


def _named(evidence: Evidence, classes: Mask) -> str:
    names = [repr(evidence.state.settings.classes[place].name) for place in np.flatnonzero(classes)]
    listed = ", ".join(names[:NAMED]) + (f" and {len(names) - NAMED} more" if names[NAMED:] else "")
    return f"{'classes' if names[1:] else 'class'} {listed}"


def _target(target: float, evidence: Evidence) -> Verdict:
    """The target is tested after every audit, so it takes a stricter bound than the accuracy's interval."""
    if not evidence.quality.accuracy:
        return False, f"The target of {target:.1%} cannot be checked without more audits."
    predicted = evidence.predicted
    hits, misses = certain_counts(predicted.judged[..., predicted.sampled])
    right, wrong = certain_counts(predicted.judged)
    low = max(
        sequential_bound(hits, misses + predicted.unknown, AUDIT_RISK),
        sequential_bound(right, wrong + predicted.others, POOL_RISK),
    )
    verdict = "is reached" if low >= target else "is not certain yet"
    return low >= target, (
        f"The target of {target:.1%} {verdict}: with {1 - AUDIT_RISK - POOL_RISK:.0%} confidence, "
        f"however often it is checked, the accuracy is at least {np.floor(1000 * low) / 1000:.1%}."
    )


def _stability(evidence: Evidence) -> Verdict:
    gain = evidence.progress.gain
    stable = gain is not None and gain.high <= CLOSE
    changed = f"the later half of the answers changed {1 - evidence.progress.stability:.1%} of them"
    return stable, f"Predictions are {'stable' if stable else 'still improving'}: {changed}."


def _empty_margin(evidence: Evidence) -> Verdict:
    """Schohn and Cohn (2000)."""
    fit, unseen = evidence.fit, evidence.state.table.take(evidence.unlabelled)
    if not len(unseen):
        return False, "No unlabelled document is left to test the margin on."
    scores = fit.model.scores(unseen)
    leads = np.abs(scores).min(axis=1) if fit.training.multi_label else gaps(scores, False, 0)
    inside = int((leads < MARGIN).sum())
    return not inside, f"The margin holds {inside:,} of a sample of {len(unseen):,} unlabelled documents."


def _falling_confidence(evidence: Evidence) -> Verdict:
    """Vlachos (2007), on the documents that none of the models compared has learnt."""
    fit, unseen = evidence.fit, evidence.state.table.take(evidence.unlabelled)
    if not len(unseen):
        return False, "No unlabelled document is left to test the model's confidence on."
    fits = evidence.state.history.recent(fit.seq, DECLINES + 1)
    levels = [confidence(each.proba(unseen), fit.training.multi_label).mean() for each in fits]
    fell = int((np.diff(levels) < 0).sum())
    return fell == DECLINES, f"The model's confidence fell in {fell} of the last {DECLINES} rounds."


RULES = {"stability": _stability, "empty-margin": _empty_margin, "falling-confidence": _falling_confidence}
