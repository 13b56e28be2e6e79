"""When to stop labelling (Davy 2009, section 3.3.4), and why."""

from dataclasses import dataclass

import numpy as np

from querist.arrays import Ids
from querist.history import Fit
from querist.quality.estimate import confidence
from querist.quality.report import Accuracy, Advice, Quality
from querist.spec import Stop
from querist.study import Study

STABLE = 0.93
FEWEST_LABELS, FEWEST_PER_CLASS = 50, 5
DECLINES = 3


@dataclass(frozen=True)
class Evidence:
    study: Study
    fit: Fit
    unlabelled: Ids  # a uniform sample of them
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
    stop = evidence.study.spec.stop
    if stop.target_accuracy:
        return _target(stop.target_accuracy, evidence.quality.accuracy)
    if stop.rule == "none":
        left = stop.budget and f"The budget has {stop.budget - evidence.quality.labels:,} labels left."
        return Advice(advised=False, reason=left or "No stopping rule is set.")
    return _too_early(evidence.fit) or RULES[stop.rule](evidence)


def _target(target: float, accuracy: Accuracy | None) -> Advice:
    if accuracy is None:
        return Advice(
            advised=False, reason=f"The target of {target:.1%} cannot be checked without more audits."
        )
    reached = accuracy.low >= target
    verdict = "is reached" if reached else "is not certain yet"
    interval = f"{accuracy.low:.1%} to {accuracy.high:.1%}"
    return Advice(advised=reached, reason=f"The target of {target:.1%} {verdict}: accuracy is {interval}.")


def _too_early(fit: Fit) -> Advice | None:
    targets = fit.training.targets
    fewest = max(FEWEST_LABELS, FEWEST_PER_CLASS * targets.shape[1])
    if len(targets) < fewest:
        return Advice(advised=False, reason=f"It is too early to tell before {fewest:,} labels.")
    if (targets == targets[0]).all():
        return Advice(advised=False, reason="Every label so far is the same.")
    return None


def _stability(evidence: Evidence) -> Advice:
    if evidence.quality.stability is None:
        return Advice(advised=False, reason="There is no earlier model to compare with yet.")
    stable = evidence.quality.stability >= STABLE
    return Advice(
        advised=stable,
        reason=f"Predictions are {'stable' if stable else 'still changing'}: the later half of the labels "
        f"changed {1 - evidence.quality.stability:.1%} of them.",
    )


def _empty_margin(evidence: Evidence) -> Advice:
    """Schohn and Cohn (2000)."""
    scores = evidence.fit.model.scores(evidence.study.table.take(evidence.unlabelled))
    inside = int((np.abs(scores).min(axis=1) < 1).sum())
    return Advice(advised=not inside, reason=f"{inside} unlabelled documents lie inside the margin.")


def _falling_confidence(evidence: Evidence) -> Advice:
    """Vlachos (2007), on the documents that none of the models compared has learnt."""
    fit, unseen = evidence.fit, evidence.study.table.take(evidence.unlabelled)
    fits = evidence.study.history.recent(fit.seq, DECLINES + 1) if len(unseen) else []
    levels = [confidence(each.proba(unseen), fit.training.multi_label).mean() for each in fits]
    fell = int((np.diff(levels) < 0).sum())
    return Advice(
        advised=fell == DECLINES,
        reason=f"The model's confidence fell in {fell} of the last {DECLINES} rounds.",
    )


RULES = {"stability": _stability, "empty-margin": _empty_margin, "falling-confidence": _falling_confidence}
