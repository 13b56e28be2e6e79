"""What the unverified import and the weak sources say about each row."""

from dataclasses import dataclass, replace
from heapq import nlargest
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from querist.features.arrays import Floats, Ids, Mask
from querist.sessions.state import SessionState
from querist.sessions.timeline import Timeline
from querist.sessions.votes import IMPORT
from querist.sessions.weak_sources import MOST_SOURCES


@dataclass(frozen=True)
class Answers:
    """One source's labels, by pool row."""

    name: str
    labels: Mask  # (rows, classes); all false where it gave none
    given: Mask  # (rows,)
    confidence: Floats  # (rows,): its rank among the source's own, with mean 0 and variance 1; 0 if none
    classes: Mask  # (classes,): those that it ever gives
    corrected: Ids  # (rows,): the class that a person chose in place of its label; else -1
    corrections: csr_array  # (classes, classes): how often they did so, by its class and theirs

    @classmethod
    def of(cls, name: str, timeline: Timeline, seq: int, size: int) -> Self:
        """Ranks stand in for confidences, since every source has a scale of its own."""
        (rows, targets), stated = timeline.at(seq), timeline.confidence_at(seq)
        labels, given = np.zeros((size, targets.shape[1]), np.bool_), np.zeros(size, np.bool_)
        labels[rows], given[rows] = targets, True
        confidence, known = np.zeros(size, np.float32), ~np.isnan(stated)
        _, level, counts = np.unique(stated[known], return_inverse=True, return_counts=True)
        quantiles = (np.cumsum(counts) - counts / 2) / max(counts.sum(), 1)
        confidence[rows[known]] = (quantiles[level] - 0.5) * 12**0.5
        none = np.full(size, -1), csr_array((targets.shape[1],) * 2, dtype=np.float32)
        return cls(name, labels, given, confidence, np.asarray(targets.any(axis=0)), *none)

    def take(self, rows: Ids) -> Self:
        by_row = "labels", "given", "confidence", "corrected"
        return replace(self, **{name: getattr(self, name)[rows] for name in by_row})

    def checked(self, rows: Ids, truth: Mask) -> Self:
        """With the corrections among people's labels of these rows, which have one class each."""
        wrong = self.given[rows] & (self.labels[rows] != truth).any(axis=1)
        corrected = self.corrected.copy()
        corrected[rows[wrong]] = truth[wrong].argmax(axis=1)
        pairs = self.labels[rows[wrong]].argmax(axis=1), corrected[rows[wrong]]
        corrections = csr_array((np.ones(wrong.sum(), np.float32), pairs), self.corrections.shape)
        return replace(self, corrected=corrected, corrections=corrections)

    def corrections_elsewhere(self) -> Floats:
        """(rows, classes): how often people turned the row's label into each class, on other rows."""
        counts = self.corrections[self.labels.argmax(axis=1)].toarray() * self.given[:, None]
        return np.asarray(counts - (self.corrected[:, None] == np.arange(counts.shape[1])), np.float32)


def answers_at(state: SessionState, seq: int, size: int) -> list[Answers]:
    """The import and the largest weak sources, after `seq` log events, for a pool of `size` rows."""
    log, earlier = state.label_log, state.cache.get("answers", {})
    weak = nlargest(MOST_SOURCES, log.weak.items(), lambda each: each[1].size_at(seq))
    found = {}
    for name, timeline in (IMPORT, log.imported), *sorted(weak):
        if timeline.size_at(seq):
            key = name, timeline.changes_until(seq), size
            found[key] = earlier.get(key) or Answers.of(name, timeline, seq, size)
    state.cache["answers"] = found
    return list(found.values())
