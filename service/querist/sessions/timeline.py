"""Values by pool row that can be read as they were at any point of the label log."""

from bisect import bisect_right
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from querist.features.arrays import Floats, Ids, Mask, grown
from querist.sessions.votes import Classes

STILL_HOLDS = np.iinfo(np.int64).max


class Timeline:
    """At most one label for each pool row, with its source's confidence, at every point of the log."""

    def __init__(self, classes: int) -> None:
        self.changes: list[int] = []  # the log's length after each event that changed a label here
        self._sizes: list[int] = []  # the labelled rows after each of those
        self._entries = 0
        self._spans = np.empty((0, 5), np.int64)  # row, label, first labelled at, holds from, holds until
        self._confidence = np.empty(0, np.float32)  # of each span
        self._current: dict[int, tuple[int, Classes, float | None]] = {}  # row -> span, label, confidence
        self._numbers: dict[Classes, int] = {}  # label -> its row in `_targets`
        self._targets = np.empty((0, classes), np.bool_)

    def __len__(self) -> int:
        return len(self._current)

    def __contains__(self, row: int) -> bool:
        return row in self._current

    def get(self, row: int) -> Classes | None:
        """The row's present label."""
        found = self._current.get(row)
        return found[1] if found else None

    def at(self, seq: int) -> tuple[Ids, Mask]:
        """Labelled rows after `seq` events, in order of first labelling, and (rows, classes) targets."""
        holding = self._holding(seq)
        return self._spans[holding, 0], self._targets[self._spans[holding, 1]]

    def confidence_at(self, seq: int) -> Floats:
        """The source's confidence in each label of `at(seq)`, or NaN where it gave none."""
        holding = self._holding(seq)
        return self._confidence[holding]

    def _holding(self, seq: int) -> Ids:
        entries = self._entries
        _, _, first, since, until = self._spans[:entries].T
        holding = np.flatnonzero((since < seq) & (seq <= until))
        return holding[np.argsort(first[holding], kind="stable")]

    def ended(self, start: int, stop: int) -> Ids:
        """The rows whose label was changed or removed by one of the events from `start` up to `stop`."""
        entries = self._entries
        rows, until = self._spans[:entries, 0], self._spans[:entries, 4]
        return rows[(start <= until) & (until < stop)]

    def changes_until(self, seq: int) -> int:
        return bisect_right(self.changes, seq)

    def size_at(self, seq: int) -> int:
        """How many rows had a label after `seq` events."""
        changes = self.changes_until(seq)
        return self._sizes[changes - 1] if changes else 0

    def set(self, row: int, label: Classes | None, now: int, confidence: float | None = None) -> bool:
        """Give the row its label as of event `now`. Returns whether that is a change."""
        if (label, confidence) == self._current.get(row, (0, None, None))[1:]:
            return False
        first = now
        if old := self._current.pop(row, None):
            first = self._spans[old[0], 2]
            self._spans[old[0], 4] = now
        if label is not None:
            self._spans = grown(self._spans, self._entries + 1)
            self._spans[self._entries] = row, self._number(label), first, now, STILL_HOLDS
            self._confidence = grown(self._confidence, self._entries + 1)
            self._confidence[self._entries] = np.nan if confidence is None else confidence
            self._current[row] = self._entries, label, confidence
            self._entries += 1
        self._sizes.append(len(self._current))
        self.changes.append(now + 1)
        return True

    def _number(self, label: Classes) -> int:
        if label not in self._numbers:
            number = self._numbers[label] = len(self._numbers)
            self._targets = grown(self._targets, number + 1)
            self._targets[number, list(label)] = True
        return self._numbers[label]


class Flag(IntEnum):
    """What is true of a pool row."""

    LABELLED = 1  # it is training data; unless also HUMAN, by an unverified import
    HUMAN = 2  # by a person's vote, a verified import or a final decision
    VERIFIED = 4  # it has a verified import
    FINAL = 8
    SERVED = 16  # it was answered or skipped as a query
    AUDIT = 32  # and that query was an audit
    SKIPPED = 64  # someone skipped it, and it has no HUMAN label
    DELETED = 128
    OUTDATED = (
        256  # a person's label on it has a class that was split or removed, and nobody has answered since
    )
    OUTDATED_IMPORT = 512  # likewise, an unverified import's
    NONE_FITS = 1024  # it is SKIPPED with the answer "none of these"


class Standing(NamedTuple):
    """Arrays by pool row."""

    flags: NDArray[np.int32]  # sums of `Flag`
    people: NDArray[np.int32]  # how many have a vote on it
    since: NDArray[np.int32]  # the log's length when it got its HUMAN label; 0 without one

    def has(self, flags: int) -> Mask:
        """Which rows have any of these flags."""
        return np.asarray(self.flags & int(flags) != 0)


class Standings:
    """Each row's `Standing`, now and at every earlier point."""

    def __init__(self) -> None:
        self._now = np.zeros((3, 0), np.int32)
        self._entries = 0
        self._past = np.empty((0, 5), np.int32)  # event, row, then the fields of `Standing`

    def set(self, row: int, flags: int, people: int, now: int) -> None:
        self._make_room(row + 1)
        since = (self._now[2, row] or now + 1) if flags & Flag.HUMAN else 0
        self._now[:, row] = flags, people, since
        self._past = grown(self._past, self._entries + 1)
        self._past[self._entries] = now, row, flags, people, since
        self._entries += 1

    def now(self, size: int) -> Standing:
        """Of the first `size` rows, without a copy: read it at once, and do not write to it."""
        self._make_room(size)
        return Standing(*self._now[:, :size])

    def at(self, seq: int, size: int) -> Standing:
        """Of the first `size` rows, after `seq` events."""
        entries = self._entries
        past = self._past[:entries]
        past = past[(past[:, 0] < seq) & (past[:, 1] < size)]
        newest = np.full(size, -1)
        np.maximum.at(newest, past[:, 1], np.arange(len(past)))
        fields = np.zeros((3, size), np.int32)
        fields[:, newest >= 0] = past[newest[newest >= 0], 2:].T
        return Standing(*fields)

    def _make_room(self, size: int) -> None:
        if size > self._now.shape[1]:
            self._now = np.ascontiguousarray(grown(self._now.T, size).T)
