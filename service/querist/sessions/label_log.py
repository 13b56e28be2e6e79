"""The label log, folded into the labels that held at any point of it."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from querist.features.arrays import Ids, Mask
from querist.sessions.team import CHECK_REASONS, Team
from querist.sessions.timeline import Flag, Standings, Timeline
from querist.sessions.votes import (
    HUMAN,
    IMPORT,
    LABEL_KINDS,
    ORIGINS,
    Classes,
    EventKind,
    Outdated,
    Verdict,
    Votes,
    action_of,
    majority,
)

__all__ = ["AUDIT", "REVIEW", "Classes", "Event", "LabelLog"]

AUDIT = "audit"  # the reason of a query that was drawn at random, to measure quality
REVIEW = "review"  # the reason of an answer to the review list, which is not a query
LATEST_SKIPS = 128  # whose near-copies a strategy avoids; each one more costs every round time


class Event(NamedTuple):
    step: int  # shared by the events of one request: the log's length before it
    row: int  # test documents count down from -1
    annotator: str  # or the source of a weak label
    kind: EventKind
    classes: Classes | Outdated = ()
    reason: str = ""  # why the document was served; empty if it was not
    confidence: float | None = None  # of a weak source or an unverified import in its own label, 0 to 1


class LabelLog:
    """Only ever appended to, so `at` may be read from other threads. The timelines hold pool rows only."""

    def __init__(self, classes: int, multi_label: bool) -> None:
        self.multi_label = multi_label
        self.has_choice = classes + multi_label > 1  # without one, no model can be learnt
        self.events: list[Event] = []
        self.steps: list[int] = []  # the log's length after each request that changed a timeline
        # The training data: each document's label, unverified imports too. Its confidence is the strength of
        # a label that is less sure than the best person's.
        self.labels = Timeline(classes)
        self.human = Timeline(classes)  # those of `labels` that a person stands behind
        self.imported = Timeline(classes)  # unverified imports, also where a person has answered since
        self.weak: dict[str, Timeline] = {}  # by source, likewise
        # Of rows with an outdated label and no other: every class that it may stand for.
        self.outdated = Timeline(classes)
        self.splits: frozenset[Classes] = frozenset()  # the parts of each split class in those labels
        self.documents: dict[int, Votes] = {}  # by row, of the documents that have had an answer
        self.votes: dict[int, dict[str, Classes]] = {}  # of labelled rows: the votes behind the label
        self.standings = Standings()
        self.team = Team(classes, multi_label)
        self.tied: set[int] = set()
        self.disputed: set[int] = set()  # `votes` differ, and there is no final decision
        self.reviewed: set[int] = set()  # the last answer was a reviewer's, to the review list
        self.skipped: set[int] = set()  # and with no human label
        self.deleted: set[int] = set()
        self.reasons: dict[int, str] = {}  # of the rows that were served, then labelled or skipped
        self.audits = 0  # among `reasons`
        self.test_labels: dict[int, Classes] = {}
        self._classes = classes
        self._latest_skips: deque[int] = deque(maxlen=LATEST_SKIPS)

    def __len__(self) -> int:
        return len(self.events)

    def extend(self, events: Iterable[Event]) -> None:
        for event in events:
            changed = self._apply(event)
            if self.team.is_due():
                changed |= self._weigh_people()
            self.events.append(event)
            if self.steps and self.steps[-1] > event.step:
                self.steps[-1] = len(self.events)
            elif changed:
                self.steps.append(len(self.events))

    def at(self, seq: int) -> tuple[Ids, Mask]:
        """Labelled pool rows after `seq` events, in order of first labelling, and (rows, classes) targets."""
        return self.labels.at(seq)

    def answered(self, start: int, stop: int) -> list[int]:
        """The rows to which a person gave a label in one of the events from `start` up to `stop`."""
        events = self.events[start:stop]
        return [each.row for each in events if each.kind in LABEL_KINDS and ORIGINS[each.kind] in HUMAN]

    def decisions(self, seq: int) -> tuple[Ids, Mask]:
        """The pool rows that have a final decision after `seq` events, and its targets."""
        rows, targets = self.human.at(seq)
        final = self.standings.at(seq, rows.max(initial=-1) + 1).has(Flag.FINAL)[rows]
        return rows[final], targets[final]

    def latest_skipped(self) -> list[int]:
        """The rows of the latest skips that are still `skipped`, ascending."""
        return sorted(self.skipped.intersection(self._latest_skips))

    def _apply(self, event: Event) -> bool:
        """Whether the event changed a timeline."""
        row, now = event.row, len(self.events)
        if event.reason not in ("", REVIEW, *CHECK_REASONS) and row not in self.reasons:
            self.reasons[row] = event.reason
            self.audits += event.reason == AUDIT
        if event.kind == "delete":
            self.deleted.add(row)
            if (former := self.documents.pop(row, None)) and row >= 0:
                self.team.update(row, Votes(), former.people, now)
            self.reviewed.discard(row)
            dropped = [source.set(row, None, now) for source in self.weak.values()]
            return self._settle(row, Votes()) or any(dropped)

        votes = self.documents.get(row) or self.documents.setdefault(row, Votes())
        skips = action_of(event.kind) == "skip"
        if skips:
            self._latest_skips.append(row)
        is_new = event.annotator not in votes.people and event.annotator not in votes.skips
        if is_new and (skips or event.kind == "label"):
            self.team.answered(row, event.annotator, "" if event.reason == REVIEW else event.reason)
        votes.apply(event.kind, event.annotator, event.classes, event.confidence)
        if ORIGINS.get(event.kind) != "weak":
            if not skips:
                _mark(self.reviewed, row, event.reason == REVIEW)
            if row >= 0:
                self.team.update(row, votes, [event.annotator], now)
            return self._settle(row, votes)
        if event.annotator not in self.weak:  # a new dictionary, as another thread may be reading the old
            self.weak = {**self.weak, event.annotator: Timeline(self._classes)}
        label = votes.weak.get(event.annotator)
        confidence = None if label is None else votes.confidence(event.annotator, label)
        return row >= 0 and self.weak[event.annotator].set(row, label, now, confidence)

    def _weigh_people(self) -> bool:
        """Fits people's weights anew. Returns whether that changed a label or its strength."""
        before, seq = self.team.weights, len(self.events) + 1
        self.team.weigh(seq, *self.decisions(seq))
        changed = False
        for row, votes in self.documents.items() if self.team.weights != before else ():
            if votes.people and (verdict := votes.verdict(self.multi_label, self.team.weights)):
                if verdict.disputed:
                    changed |= self._settle(row, votes)
                elif row >= 0:
                    changed |= self._train_on(row, votes, verdict.classes)
        return changed

    def _train_on(self, row: int, votes: Votes, label: Classes | None) -> bool:
        strength = 1 if label is None else self.team.strength(votes, label)
        return self.labels.set(row, label, len(self.events), strength if strength < 1 else None)

    def _settle(self, row: int, votes: Votes) -> bool:
        """Bring everything but the weak labels in line with a document's votes."""
        verdict, now = votes.verdict(self.multi_label, self.team.weights), len(self.events)
        label = verdict.classes if verdict else None
        if verdict:
            decided = {votes.final.annotator: verdict.classes} if votes.final else None
            self.votes[row] = decided or votes.human or votes.shown
        else:
            self.votes.pop(row, None)
        if row < 0:
            self.test_labels.pop(row, None)
            if label is not None:
                self.test_labels[row] = label
            return False

        flags = self._flags(row, votes, verdict)
        self.standings.set(row, flags, len(votes.people), now)
        _mark(self.tied, row, verdict is not None and verdict.tied)
        _mark(self.disputed, row, verdict is not None and verdict.disputed)
        _mark(self.skipped, row, bool(flags & Flag.SKIPPED))
        imported = majority(votes.imports, self.multi_label)[0] if votes.imports else None
        confidence = None if imported is None else votes.confidence(IMPORT, imported)
        return (
            self._train_on(row, votes, label)
            | self.human.set(row, label if flags & Flag.HUMAN else None, now)
            | self.imported.set(row, imported, now, confidence)
            | self.outdated.set(row, None if verdict else self._possible_classes(votes), now)
        )

    def _possible_classes(self, votes: Votes) -> Classes | None:
        """What an outdated label still says. One of a removed class says nothing."""
        if not (outdated := votes.outdated) or not all(choices := outdated[1].choices):
            return None
        self.splits |= {each for each in choices if len(each) > 1}
        return tuple(sorted({position for each in choices for position in each}))

    def _flags(self, row: int, votes: Votes, verdict: Verdict | None) -> int:
        human = verdict is not None and verdict.origin in HUMAN
        outdated = votes.outdated
        return (
            Flag.LABELLED * (verdict is not None)
            + Flag.HUMAN * human
            + Flag.VERIFIED * bool(votes.verified)
            + Flag.FINAL * (votes.final is not None)
            + Flag.SERVED * (row in self.reasons)
            + Flag.AUDIT * (self.reasons.get(row) == AUDIT)
            + Flag.SKIPPED * (bool(votes.skips) and not human)
            + Flag.NONE_FITS * (bool(votes.none_fits) and not human)
            + (0 if not outdated else Flag.OUTDATED if outdated[0] in HUMAN else Flag.OUTDATED_IMPORT)
            + Flag.DELETED * (row in self.deleted)
        )


def _mark(rows: set[int], row: int, member: bool) -> None:
    (rows.add if member else rows.discard)(row)
