"""The progress of a session with `find`, and whether its recall is reached."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from querist.features.arrays import Mask
from querist.quality.search.recall import likely_missed, most_missed
from querist.schemas.quality import Advice
from querist.schemas.screening import FindPoint, FindProgress, Recall
from querist.sessions.label_log import AUDIT
from querist.sessions.settings import Find
from querist.sessions.state import SessionState
from querist.sessions.timeline import Flag
from querist.strategies.find import FIND

CURVE_POINTS = 100
FEWEST_FOR_CURVE = 10  # finds; with fewer, a bound from the fitted curve would be mostly its prior


@dataclass(frozen=True)
class Reading:
    """What the label log says about the search, at one point."""

    finds: Mask  # of each labelled document, in order of first labelling
    unread: int
    imported: int  # labels that no person has confirmed
    tested: Mask  # those of `finds` that the test may take for a sample
    untested: int  # documents that the test must speak for: unread, or rejected by too few people so far
    open: int  # skipped documents and tied votes. The ranking put them forward, so each may be a find

    @classmethod
    def at(cls, state: SessionState, seq: int, sought: int) -> Self:
        log = state.label_log
        rows, targets = log.at(seq)
        finds = targets[:, sought]
        standing = log.standings.at(seq, max(state.size, rows.max(initial=-1) + 1))
        unread = ~standing.has(Flag.LABELLED | Flag.DELETED)
        skipped = unread & standing.has(Flag.SKIPPED)
        queried = np.array([log.reasons.get(row) in (FIND, AUDIT) for row in rows.tolist()], np.bool_)
        decided = standing.has(Flag.FINAL | Flag.VERIFIED)[rows] | (
            standing.people[rows] >= state.settings.overlap
        )
        waiting = queried & ~finds & ~decided
        tied = np.isin(rows, list(log.tied.copy())) & ~finds & ~waiting
        tied[tied] = [any(sought in vote for vote in log.votes.get(row, {}).values()) for row in rows[tied]]

        # Documents may have been added at any time, and a query says nothing about one that came after it.
        # Rows count up, so all that are left were there once a row beyond them had a label.
        left = np.append(np.flatnonzero(unread & ~skipped), rows[waiting])
        newest = left.max(initial=-1)
        complete = np.logical_or.accumulate(rows >= newest)
        return cls(
            finds,
            int(unread.sum()),
            int((~standing.has(Flag.HUMAN)[rows]).sum()),
            (finds | tied)[queried & complete & ~waiting & ((rows <= newest) | finds)],
            len(left),
            int(skipped.sum() + tied.sum()),
        )


def assess_search(state: SessionState, seq: int) -> tuple[FindProgress, Advice]:
    """After `seq` log events. It needs no model."""
    find, sought = state.settings.find, state.settings.sought
    assert find and sought is not None
    reading = Reading.at(state, seq, sought)
    found, read = int(reading.finds.sum()), len(reading.finds)
    totals = np.append(0, reading.finds.cumsum())
    points = np.linspace(0, read, min(read, CURVE_POINTS) + 1).round().astype(int)
    curve = [FindPoint(read=point, found=totals[point]) for point in points]
    recall, advice = None, Advice(advised=False, reason="Nothing is found yet.")
    if read and not (found or reading.untested or reading.open):
        advice = Advice(advised=True, reason="Every document is read, and none was a find.")
    if found:
        most = most_missed(reading.tested, reading.untested, find.confidence)
        if find.bound == "curve" and reading.tested.sum() >= FEWEST_FOR_CURVE:
            most = min(most, likely_missed(reading.tested, reading.untested, find.confidence))
        likely = min(most, likely_missed(reading.finds, reading.unread))
        recall = Recall(estimate=found / (found + likely), low=found / (found + most + reading.open))
        advice = _advise(find, reading, recall.low, found / (found + most))
    return FindProgress(found=found, read=read, unread=reading.unread, recall=recall, curve=curve), advice


def _advise(find: Find, reading: Reading, low: float, low_once_settled: float) -> Advice:
    target, reached = f"The recall of {100 * find.recall:.6g}%", low >= find.recall
    percent = np.floor(1000 * low + 1e-9) / 10  # rounded down, as it is a lower bound
    reason = (
        f"{target} is {'reached' if reached else 'not certain yet'}: with {100 * find.confidence:.6g}% "
        f"confidence, at least {percent:g}% are found."
    )
    if not reached and low_once_settled >= find.recall:
        reason += f" Decide the documents that were skipped or have tied votes ({reading.open:,})."
    elif not reached and reading.untested > reading.unread:
        reason += " A rejected document counts as read once it has all its opinions."
    if reached and find.bound == "curve":
        reason += " That holds if the finds keep thinning out as they have so far."
    if reached and reading.imported:
        reason += f" Imported labels ({reading.imported:,}) are taken to be right."
    return Advice(advised=reached, reason=reason)
