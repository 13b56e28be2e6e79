"""What people have read in a search, and which of it the stopping test may take for a sample.

Only people read: a document that has just an unverified import or a weak label is unread.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from querist.features.arrays import Ids, Mask
from querist.sessions.label_log import AUDIT
from querist.sessions.state import SessionState
from querist.sessions.timeline import Flag, Standing
from querist.strategies.find import FIND

TESTED_REASONS = FIND, AUDIT  # of the queries that are taken to be no worse than random ones


class Sample(NamedTuple):
    """Queries, and the documents that they say something about."""

    finds: Mask  # of each query, in order
    rest: int  # documents that any of these queries could have been
    outside: int  # documents that none could have been, each of which may be a find


@dataclass(frozen=True)
class Reading:
    """A search at one point of the label log."""

    finds: Mask  # of each document that was read, in order
    unread: int
    imported: int  # those of them that have an unverified import
    undecided: int  # skipped documents and tied votes
    waiting: int  # rejected documents that lack a second opinion
    unanswered: int  # served without an answer, or with one that was discarded
    whole: Sample  # every query
    # The queries up to the first document that still lacks an answer. None if an answer was discarded.
    unbroken: Sample | None

    @classmethod
    def at(cls, state: SessionState, seq: int, sought: int) -> Self:
        log = state.label_log
        rows, targets = log.human.at(seq)
        finds = targets[:, sought]
        standing = log.standings.at(seq, max(state.size, rows.max(initial=-1) + 1))
        unread = ~standing.has(Flag.HUMAN | Flag.DELETED)
        skipped = unread & standing.has(Flag.SKIPPED)
        queried = np.array([log.reasons.get(row) in TESTED_REASONS for row in rows.tolist()], np.bool_)
        decided = standing.has(Flag.FINAL | Flag.VERIFIED)[rows] | (
            standing.people[rows] >= state.settings.overlap
        )
        waiting = queried & ~finds & ~decided
        tied = np.isin(rows, list(log.tied.copy())) & ~finds & ~waiting
        tied[tied] = [any(sought in vote for vote in log.votes.get(row, {}).values()) for row in rows[tied]]
        undecided = int(skipped.sum() + tied.sum())

        # Documents may have been added at any time, and a query says nothing about one that came after it.
        # Rows count up, so all that are left were there once a row beyond them had a label.
        left = np.append(np.flatnonzero(unread & ~skipped), rows[waiting])
        newest = left.max(initial=-1)
        complete = np.logical_or.accumulate(rows >= newest)
        tested = queried & complete & ~waiting & ((rows <= newest) | finds)
        outcomes, answered_at = (finds | tied)[tested], standing.since[rows[tested]]

        # Nor does it say anything about a document that someone else held, which was a likelier find.
        discarded = _discarded(state, seq, standing)
        served = np.setdiff1d(_served(state, standing), discarded)
        served_at = [state.unanswered[row] for row in served.tolist()]
        held_from = np.append(np.array(served_at, np.int64), standing.since[rows[waiting]])
        passed_over = int((held_from < answered_at.max(initial=0)).sum()) + len(discarded)
        before = int((answered_at <= held_from.min(initial=seq)).sum())
        unbroken = Sample(outcomes[:before], len(left) + len(outcomes) - before, undecided)
        return cls(
            finds,
            int(unread.sum()),
            int((unread & standing.has(Flag.LABELLED)).sum()),
            undecided,
            int(waiting.sum()),
            len(served) + len(discarded),
            Sample(outcomes, len(left) - passed_over, undecided + passed_over),
            None if len(discarded) else unbroken,
        )


def without_answer(state: SessionState, standing: Standing) -> Ids:
    """The unread rows that were served, or whose answer was discarded. A search asks for them first."""
    return np.union1d(_served(state, standing), _discarded(state, len(state.label_log), standing))


def _served(state: SessionState, standing: Standing) -> Ids:
    return _unread(np.fromiter(state.unanswered, np.int64), standing)


def _discarded(state: SessionState, seq: int, standing: Standing) -> Ids:
    """A label that was gone before the first query has kept no document from the queries."""
    answers = standing.since[standing.has(Flag.SERVED) & standing.has(Flag.HUMAN)]
    once_read = state.label_log.human.ended(int(answers.min(initial=seq)), seq)
    return _unread(np.union1d(once_read, np.flatnonzero(standing.has(Flag.SERVED))), standing)


def _unread(rows: Ids, standing: Standing) -> Ids:
    rows = rows[rows < len(standing.flags)]
    return rows[~standing.has(Flag.HUMAN | Flag.SKIPPED | Flag.DELETED)[rows]]
