"""How often unverified imports and weak sources agree with people."""

import numpy as np

from querist.features.arrays import Ids, Mask
from querist.quality.evidence.intervals import is_measurable, pool_interval
from querist.quality.evidence.sample import Samples
from querist.quality.evidence.scores import all_right
from querist.schemas.quality import Accuracy, Source
from querist.sessions.label_log import LabelLog
from querist.sessions.votes import IMPORT


def sources(log: LabelLog, seq: int, samples: Samples) -> list[Source]:
    """The import, then the weak sources by name. Each is judged on the documents that it labelled."""
    human = log.human.at(seq)
    timelines = [
        (IMPORT, False, log.imported),
        *((name, True, each) for name, each in sorted(log.weak.items())),
    ]
    found = (_judged(name, weak, timeline.at(seq), human, samples) for name, weak, timeline in timelines)
    return [source for source in found if source.labels]


def _judged(
    name: str, weak: bool, own: tuple[Ids, Mask], human: tuple[Ids, Mask], samples: Samples
) -> Source:
    """Only the audit sample is fair: people correct labels that look wrong, and queries are hard cases."""
    rows, in_own, in_human = np.intersect1d(own[0], human[0], assume_unique=True, return_indices=True)
    right, others = all_right(own[1][in_own], human[1][in_human]), len(own[0]) - len(rows)
    sampled, unknown = np.isin(rows, samples.audited), int(np.isin(samples.unknown, own[0]).sum())
    source = Source(name=name, weak=weak, labels=len(own[0]), checked=int(sampled.sum()), accuracy=None)
    if is_measurable(source.checked, len(rows), others):
        low, high = pool_interval(right, ~right, sampled, unknown, others)
        estimate = right[sampled].mean() if is_measurable(source.checked, 0, others) else right.mean()
        source.accuracy = Accuracy(estimate=np.clip(estimate, low, high), low=low, high=high)
    return source
