"""When to stop labelling (Davy 2009, section 3.3.4), and why."""

from dataclasses import dataclass

import numpy as np

from querist.features.arrays import Floats, Ids
from querist.learners.model import decide
from querist.quality.estimate import confidence, gain
from querist.quality.heldout import is_calibrated
from querist.quality.scores import all_right
from querist.schemas.quality import Accuracy, Advice, Quality
from querist.sessions.history import Fit
from querist.sessions.settings import Stop
from querist.sessions.state import SessionState
from querist.strategies.measures import gaps

FEWEST_LABELS, FEWEST_PER_CLASS = 50, 5
PATIENCE = 4  # times as many, while a class has no label
SMALL_GAIN, OVERRATING = 0.0075, 0.18  # see `_stability`
MOST_CHANGED = 0.075  # a model that changes more is still learning, however little it expects from that
NET_SHARE = 0.5  # of changed predictions that are a net gain, where probabilities cannot tell
MARGIN = 2  # between an SVM's two highest decision values
DECLINES = 3


@dataclass(frozen=True)
class Evidence:
    state: SessionState
    fit: Fit
    unlabelled: Ids  # a uniform sample of them
    proba: Floats  # of that sample
    earlier: Floats  # the same, by the model of the first half of the labels
    quality: Quality  # all but the advice


def spent(stop: Stop, labels: int, remaining: int) -> Advice | None:
    """The advice that needs no model, if there is any."""
    if labels and remaining <= 0:
        return Advice(advised=True, reason="Every document is labelled or skipped.")
    if stop.budget and labels >= stop.budget:
        return Advice(advised=True, reason=f"The budget of {stop.budget:,} labels is spent.")
    return None


def advise(evidence: Evidence) -> Advice:
    """A target accuracy takes the place of the rule."""
    stop = evidence.state.settings.stop
    if stop.target_accuracy:
        return _target(stop.target_accuracy, evidence.quality.accuracy)
    if stop.rule == "none":
        left = stop.budget and f"The budget has {stop.budget - evidence.quality.labels:,} labels left."
        return Advice(advised=False, reason=left or "No stopping rule is set.")
    if wait := _too_early(evidence):
        return Advice(advised=False, reason=wait)
    return RULES[stop.rule](evidence)


def _target(target: float, accuracy: Accuracy | None) -> Advice:
    if accuracy is None:
        return Advice(
            advised=False, reason=f"The target of {target:.1%} cannot be checked without more audits."
        )
    reached = accuracy.low >= target
    verdict = "is reached" if reached else "is not certain yet"
    interval = f"{accuracy.low:.1%} to {accuracy.high:.1%}"
    return Advice(advised=reached, reason=f"The target of {target:.1%} {verdict}: accuracy is {interval}.")


def _too_early(evidence: Evidence) -> str | None:
    """Why a rule would be fooled: a model that knows too little can look settled."""
    targets = evidence.fit.training.targets
    fewest = max(FEWEST_LABELS, FEWEST_PER_CLASS * targets.shape[1])
    missing = [each.name for each in evidence.quality.classes if not each.labels]
    if len(targets) < fewest:
        return f"It is too early to tell before {fewest:,} labels."
    if (targets == targets[0]).all():
        return "Every label so far is the same."
    if missing and len(targets) < PATIENCE * fewest:
        return f"Class {missing[0]!r} has no label yet."
    if not len(evidence.unlabelled):
        return "Too few unlabelled documents are left to tell."
    return None


def _stability(evidence: Evidence) -> Advice:
    """The last doubling of the labels foretells the next. With few labels a model overrates its changes."""
    training, proba, earlier = evidence.fit.training, evidence.proba, evidence.earlier
    multi_label = training.multi_label
    changed = 1 - all_right(decide(earlier, multi_label), decide(proba, multi_label)).mean()
    gained = gain(earlier, proba, multi_label) if is_calibrated(evidence.fit) else NET_SHARE * changed
    stable = bool(changed <= MOST_CHANGED and gained <= SMALL_GAIN + OVERRATING / np.sqrt(len(training.rows)))
    return Advice(
        advised=stable,
        reason=f"Predictions are {'stable' if stable else 'still improving'}: the later half of the labels "
        f"changed {changed:.1%} of those for unlabelled documents, worth about {100 * gained:.1f} points.",
    )


def _empty_margin(evidence: Evidence) -> Advice:
    """Schohn and Cohn (2000)."""
    fit, unseen = evidence.fit, evidence.state.table.take(evidence.unlabelled)
    scores = fit.model.scores(unseen)
    leads = np.abs(scores).min(axis=1) if fit.training.multi_label else gaps(scores, False, 0)
    inside = int((leads < MARGIN).sum())
    return Advice(
        advised=not inside,
        reason=f"The margin holds {inside:,} of a sample of {len(unseen):,} unlabelled documents.",
    )


def _falling_confidence(evidence: Evidence) -> Advice:
    """Vlachos (2007), on the documents that none of the models compared has learnt."""
    fit, unseen = evidence.fit, evidence.state.table.take(evidence.unlabelled)
    fits = evidence.state.history.recent(fit.seq, DECLINES + 1)
    levels = [confidence(each.proba(unseen), fit.training.multi_label).mean() for each in fits]
    fell = int((np.diff(levels) < 0).sum())
    return Advice(
        advised=fell == DECLINES,
        reason=f"The model's confidence fell in {fell} of the last {DECLINES} rounds.",
    )


RULES = {"stability": _stability, "empty-margin": _empty_margin, "falling-confidence": _falling_confidence}
