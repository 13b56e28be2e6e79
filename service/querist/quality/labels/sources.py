"""How often each source of labels is right: a person, an import, a rule or a model."""

from typing import NamedTuple

import numpy as np

from querist.features.arrays import Ids, Mask
from querist.quality.evidence.intervals import is_measurable
from querist.quality.evidence.noise import Noise, judge, measured_noise
from querist.quality.evidence.sample import Samples
from querist.quality.evidence.uncertain import right_interval, share_right
from querist.quality.labels.people import accuracies, far_worse
from querist.schemas.quality import Accuracy, Source
from querist.sessions.label_log import LabelLog
from querist.sessions.state import SessionState
from querist.sessions.votes import IMPORT, Origin


class Measured(NamedTuple):
    name: str
    origin: Origin
    accuracy: Accuracy
    far_worse: bool = False


def measured_sources(state: SessionState, seq: int) -> list[Measured]:
    """Every source that can be measured after `seq` log events."""
    log, noise = state.label_log, measured_noise(state, seq)
    worse = far_worse(log.team, noise) if noise else []
    found = [
        Measured(name, "verified" if name == IMPORT else "person", accuracy, name in worse)
        for name, accuracy in (accuracies(log.team, noise) if noise else {}).items()
    ]
    for each in sources(log, seq, Samples.at(state, seq), noise):
        if each.accuracy:
            found.append(Measured(each.name, "weak" if each.weak else "import", each.accuracy))
    return found


def sources(log: LabelLog, seq: int, samples: Samples, noise: Noise | None) -> list[Source]:
    """The import, then the weak sources by name. Each is judged on the documents that it labelled."""
    human = log.human.at(seq)
    timelines = [
        (IMPORT, False, log.imported),
        *((name, True, each) for name, each in sorted(log.weak.items())),
    ]
    found = (
        _judged(name, weak, timeline.at(seq), human, samples, noise) for name, weak, timeline in timelines
    )
    return [source for source in found if source.labels]


def _judged(
    name: str,
    weak: bool,
    own: tuple[Ids, Mask],
    human: tuple[Ids, Mask],
    samples: Samples,
    noise: Noise | None,
) -> Source:
    """Only the audit sample is fair: people correct labels that look wrong, and queries are hard cases."""
    rows, in_own, in_human = np.intersect1d(own[0], human[0], assume_unique=True, return_indices=True)
    right, others = judge(noise, rows, own[1][in_own], human[1][in_human]), len(own[0]) - len(rows)
    sampled, unknown = np.isin(rows, samples.audited), int(np.isin(samples.unknown, own[0]).sum())
    source = Source(name=name, weak=weak, labels=len(own[0]), checked=int(sampled.sum()), accuracy=None)
    if is_measurable(source.checked, len(rows), others):
        low, high = right_interval(right, sampled, unknown, others)
        estimate = share_right(right[..., sampled] if is_measurable(source.checked, 0, others) else right)
        source.accuracy = Accuracy(estimate=np.clip(estimate, low, high), low=low, high=high)
    return source
