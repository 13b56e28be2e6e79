"""The models of a session's weak sources, fitted again only when their labels have changed enough."""

from bisect import bisect_left, bisect_right
from dataclasses import replace
from functools import lru_cache
from heapq import nlargest
from typing import NamedTuple

import numpy as np

from querist.features.arrays import NO_IDS, Ids, generator
from querist.features.table import FeatureTable
from querist.learners.model import Training
from querist.learners.weak_source import Source
from querist.sessions.label_log import LabelLog
from querist.sessions.timeline import Flag, Timeline

# A source is fitted again once this share of its labels is new, changed or retracted. A smaller share follows
# a stream of weak labels more closely, with more fits of up to a few seconds each.
STALE_SHARE = 0.05
GROWTH = 1.5  # of the rows with features between two fits, while a large pool is still being encoded
MOST_SOURCES = 64  # that the model learns from; each costs a round a millisecond or two
KEPT = 3  # fits of each source, as quality figures also look at earlier points of the log


class _Fit(NamedTuple):
    source: Source | None  # None if none of its rows had features
    missing: Ids  # its rows that had none
    available: int  # rows in the table then


class WeakSources:
    """What is fitted depends on the log alone, so every worker comes to the same models."""

    def __init__(self, label_log: LabelLog, table: FeatureTable, seed: int) -> None:
        self._label_log, self._table, self._seed = label_log, table, seed
        self._fits: dict[tuple[str, int], _Fit] = {}
        self._overlap = lru_cache(KEPT)(_overlap)

    def add_to(self, training: Training, seq: int) -> Training:
        """The training set with the weak labels after `seq` events, if there are any."""
        if not (sources := self.at(seq)):
            return training
        unverified = NO_IDS
        if self._label_log.imported.changes and len(training.rows):
            standing = self._label_log.standings.at(seq, int(training.rows.max()) + 1)
            unverified = training.rows[~standing.has(Flag.HUMAN)[training.rows]]
        return replace(training, sources=sources, overlap=self._overlap(sources), unverified=unverified)

    def at(self, seq: int) -> tuple[Source, ...]:
        """By name, the largest that have labels on rows with features."""
        timelines = self._label_log.weak
        points = {name: self._fitted_at(timeline, seq) for name, timeline in timelines.items()}
        largest = nlargest(MOST_SOURCES, points, lambda name: timelines[name].size_at(points[name]))
        fitted = (self._source(name, timelines[name], points[name]) for name in sorted(largest))
        return tuple(filter(None, fitted))

    def _fitted_at(self, timeline: Timeline, seq: int) -> int:
        """The end of the last request up to `seq` that left the source's model stale."""
        changes, steps = timeline.changes, self._label_log.steps
        point, due = 0, 0  # the change that makes the next fit due
        while due < len(changes) and changes[due] <= seq:
            step = bisect_left(steps, changes[due])
            point = min(steps[step], seq) if step < len(steps) else seq
            due = bisect_right(changes, point) + max(0, int(STALE_SHARE * timeline.size_at(point)) - 1)
        return point

    def _source(self, name: str, timeline: Timeline, point: int) -> Source | None:
        if not point:
            return None
        table, fit = self._table, self._fits.get((name, point))
        available = len(table.whole)
        if fit is None or (len(fit.missing) and self._grew(fit, available)):
            rows, targets = timeline.at(point)
            usable, source = table.has(rows), None
            if usable.any():
                rng = generator(self._seed, "weak", point)
                source = Source.fit(rows[usable], targets[usable], self._label_log.multi_label, table, rng)
            fit = _Fit(source, rows[~usable], available)
        others = {key: each for key, each in self._fits.items() if key != (name, point)}
        stale = [key for key in others if key[0] == name][: 1 - KEPT]
        self._fits = {key: each for key, each in others.items() if key not in stale} | {(name, point): fit}
        return fit.source

    def _grew(self, fit: _Fit, available: int) -> bool:
        """Whether many more rows have features than at that fit, or all that it missed and ever will."""
        arrived = self._table.has(fit.missing)
        if not arrived.any():
            return False
        complete = self._label_log.deleted.issuperset(map(int, fit.missing[~arrived]))
        return complete or available >= GROWTH * fit.available


def _overlap(sources: tuple[Source, ...]) -> float:
    rows = np.concatenate([source.rows for source in sources])
    return len(rows) / int(np.count_nonzero(np.bincount(rows)))
