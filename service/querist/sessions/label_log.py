"""The label log, folded into the labels that held at any point of it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from querist.features.arrays import Ids, Mask, grown
from querist.sessions.documents import Kind

Classes = tuple[int, ...]  # positions in the session's class list
STILL_HOLDS = np.iinfo(np.int64).max


class Event(NamedTuple):
    step: int  # shared by the events of one request: the log's length before it
    row: int  # test documents count down from -1
    annotator: str
    kind: Kind
    classes: Classes = ()
    reason: str = ""  # why the document was served; empty if it was not


def majority(votes: Sequence[Classes], multi_label: bool) -> tuple[Classes, bool]:
    """The label that most votes give, oldest vote first, and whether the newest had to break a tie."""
    if len(votes) == 1:
        return votes[0], False
    if multi_label:
        lead = {c: 2 * n - len(votes) for c, n in Counter(c for vote in votes for c in vote).items()}
        kept = (c for c in sorted(lead) if lead[c] > 0 or (lead[c] == 0 and c in votes[-1]))
        return tuple(kept), 0 in lead.values()
    (winner, most), *others = Counter(reversed(votes)).most_common(2)
    return winner, bool(others) and others[0][1] == most


class LabelLog:
    """Only ever appended to, so `at` may be read from other threads."""

    def __init__(self, classes: int, multi_label: bool) -> None:
        self.multi_label = multi_label
        self.events: list[Event] = []
        self.steps: list[int] = []  # the log's length after each request that changed a label
        self.votes: dict[int, dict[str, Classes]] = {}
        self.tied: set[int] = set()
        self.skipped: set[int] = set()  # and not labelled since
        self.deleted: set[int] = set()
        self.reasons: dict[int, str] = {}  # of the rows that were served, then labelled or skipped
        self.test_labels: dict[int, Classes] = {}
        self._skippers: dict[int, set[str]] = {}
        self._current: dict[int, int] = {}  # row -> its entry below
        self._entries = 0
        self._spans = np.empty((0, 4), np.int64)  # row, first labelled at, holds from, holds until
        self._targets = np.empty((0, classes), np.bool_)

    def __len__(self) -> int:
        return len(self.events)

    def extend(self, events: Iterable[Event]) -> None:
        for event in events:
            changed = self._apply(event)
            self.events.append(event)
            if self.steps and self.steps[-1] > event.step:
                self.steps[-1] = len(self.events)
            elif changed:
                self.steps.append(len(self.events))

    def at(self, seq: int) -> tuple[Ids, Mask]:
        """Labelled pool rows after `seq` events, in order of first labelling, and (rows, classes) targets."""
        entries = self._entries
        rows, first, since, until = self._spans[:entries].T
        holding = np.flatnonzero((since < seq) & (seq <= until))
        holding = holding[np.argsort(first[holding], kind="stable")]
        return rows[holding], self._targets[holding]

    def _apply(self, event: Event) -> bool:
        """Whether the event changed the training data."""
        row = event.row
        before = self._label(row)
        votes, skippers = self.votes.pop(row, {}), self._skippers.pop(row, set())
        if event.kind == "delete":
            votes, skippers = {}, set()
            self.deleted.add(row)
        elif event.kind == "skip":  # a skip takes no label back
            skippers.add(event.annotator)
        else:
            votes = {annotator: vote for annotator, vote in votes.items() if annotator != event.annotator}
            skippers.discard(event.annotator)
            if event.kind == "label":
                votes[event.annotator] = event.classes
        if votes:
            self.votes[row] = votes
        if skippers:
            self._skippers[row] = skippers
        if event.reason:
            self.reasons.setdefault(row, event.reason)

        label, tied = majority(list(votes.values()), self.multi_label) if votes else (None, False)
        if row < 0:
            self.test_labels.pop(row, None)
            if label is not None:
                self.test_labels[row] = label
            return False
        (self.tied.add if tied else self.tied.discard)(row)
        (self.skipped.add if skippers and not votes else self.skipped.discard)(row)
        if label != before:
            self._relabel(row, label)
        return label != before

    def _label(self, row: int) -> Classes | None:
        votes = self.votes.get(row)
        return majority(list(votes.values()), self.multi_label)[0] if votes else None

    def _relabel(self, row: int, label: Classes | None) -> None:
        now = first = len(self.events)
        if (old := self._current.pop(row, None)) is not None:
            first = self._spans[old, 1]
            self._spans[old, 3] = now
        if label is not None:
            entry = self._current[row] = self._entries
            self._spans, self._targets = grown(self._spans, entry + 1), grown(self._targets, entry + 1)
            self._spans[entry] = row, first, now, STILL_HOLDS
            self._targets[entry, list(label)] = True
            self._entries += 1
