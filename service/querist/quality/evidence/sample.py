"""What people have said about the pool at one point of the log, and uniform samples of the pool."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from querist.features.arrays import Ids, Mask
from querist.quality.evidence.audits import audit_order
from querist.quality.evidence.changes import doubts
from querist.sessions.state import SessionState
from querist.sessions.timeline import Flag, Standing

POOL_SAMPLE = 2000  # rows to predict on; more cost time, and fewer make the figures of rare classes noisy
SEARCHED = 100_000  # places in the order to look for that many rows with features


@dataclass(frozen=True)
class Samples:
    standing: Standing
    size: int  # pool documents that are not deleted
    known: Mask  # by row: it has a person's label that is not in doubt, and features
    queries: Ids  # the known rows that were served, in the order of their answers
    pool: Ids  # a uniform sample of the rows with features, labelled or not
    rest: Ids  # likewise, of those that are not `known`
    audited: Ids  # the known rows of the audit sample
    unknown: Ids  # its other rows: skipped, in doubt, being labelled, or new to the pool

    @classmethod
    def at(cls, state: SessionState, seq: int) -> Self:
        standing = state.label_log.standings.at(seq, state.size)
        deleted, answered = (
            standing.has(Flag.DELETED),
            standing.has(Flag.HUMAN | Flag.SKIPPED | Flag.OUTDATED),
        )
        featured = state.table.has(np.arange(len(deleted)))
        doubted = doubts(state, seq, standing).unproven
        known, skipped = standing.has(Flag.HUMAN) & featured, standing.has(Flag.SKIPPED | Flag.OUTDATED)
        known[doubted], skipped[doubted] = False, True  # which labels these are depends on their values
        # A fixed length, so that the result does not depend on what the cache holds.
        length = 4 * int((answered | deleted).sum()) + (4 * POOL_SAMPLE if featured.all() else SEARCHED)
        order = audit_order(state, length)[:length]
        order = order[order < len(deleted)]  # another thread may have added rows
        order = order[~deleted[order]]
        end = sample_end(known[order], skipped[order], standing.has(Flag.AUDIT)[order])
        usable, front = order[featured[order]], order[:end]
        queries = np.flatnonzero(known & standing.has(Flag.SERVED))
        return cls(
            standing,
            size=int((~deleted).sum()),
            known=known,
            queries=queries[np.argsort(standing.since[queries])],
            pool=usable[:POOL_SAMPLE],
            rest=usable[~known[usable]][:POOL_SAMPLE],
            audited=front[known[front]],
            unknown=front[~known[front]],
        )

    def count(self, *flags: int) -> int:
        """The rows that have every one of these flags."""
        return int(np.logical_and.reduce([self.standing.has(flag) for flag in flags]).sum())


def sample_end(known: Mask, skipped: Mask, audit: Mask) -> int:
    """How much of the random order to take as the audit sample. No label's value has a say in it.

    Any prefix of the order is a uniform sample, but each gap in it widens the interval. So the sample ends
    just before a gap, where it promises the narrowest one. Skips are not gaps to dodge: they always count.
    """
    gap = ~(known | skipped)
    if not gap.any():
        return len(gap)
    ends = np.flatnonzero(gap)
    audits = np.diff(np.cumsum(audit & ~gap)[ends], prepend=0)
    gaps = np.flatnonzero(audits)  # before each end that follows an audit
    if not len(gaps):
        return 0
    ends = ends[gaps]
    return int(ends[np.argmin(gaps / ends + 1.5 / np.sqrt(ends - gaps))])
