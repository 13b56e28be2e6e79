"""Uniform samples of the pool at one point of the log: one to predict on, and the audited one."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from querist.features.arrays import Ids, Mask
from querist.quality.audits import AUDIT, audit_order
from querist.sessions.state import SessionState

POOL_SAMPLE = 2000
SEARCHED = 100_000  # places in the order to look for that many rows with features


@dataclass(frozen=True)
class Samples:
    pool: Ids  # with features, labelled or not
    audited: Ids  # the labelled rows of the audit sample
    unknown: int  # its other rows: skipped, being labelled, or new to the pool
    audits: int  # audit queries that were labelled
    skipped_audits: int
    remaining: int  # pool documents that are neither labelled nor skipped

    @classmethod
    def at(cls, state: SessionState, seq: int, labelled: Ids, learnt: Ids) -> Self:
        """`learnt` are the `labelled` rows that have features."""
        audits, skipped, deleted = _read_log(state, seq)
        skipped = np.setdiff1d(skipped, labelled)
        closed = len(labelled) + len(skipped) + len(deleted)
        # A fixed length, so that the result does not depend on what the cache holds.
        length = 4 * (closed + POOL_SAMPLE) if len(state.table.rows) >= state.size else SEARCHED + 4 * closed
        order = audit_order(state, length)[:length]
        order = order[~np.isin(order, deleted)]
        known = np.isin(order, learnt)
        front = _best_front(known, np.isin(order, skipped), np.isin(order, audits))
        return cls(
            pool=order[state.table.has(order)][:POOL_SAMPLE],
            audited=order[:front][known[:front]],
            unknown=int((~known[:front]).sum()),
            audits=int(np.isin(audits, labelled).sum()),
            skipped_audits=int(np.isin(audits, skipped).sum()),
            remaining=state.size - closed,
        )


def _read_log(state: SessionState, seq: int) -> tuple[Ids, Ids, Ids]:
    """Pool rows that were served as audits; that someone has skipped; that are deleted."""
    audits, skips, deleted = set(), set(), set()
    for _, row, annotator, kind, _, reason in state.label_log.events[:seq]:
        if reason == AUDIT:
            audits.add(row)
        if kind == "skip":
            skips.add((row, annotator))
        elif kind == "delete":
            deleted.add(row)
        elif skips:
            skips.discard((row, annotator))

    def in_pool(rows: set[int]) -> Ids:
        return np.array([row for row in rows if row >= 0], np.int64)

    return in_pool(audits), in_pool({row for row, _ in skips} - deleted), in_pool(deleted)


def _best_front(known: Mask, skipped: Mask, audit: Mask) -> int:
    """How much of the order to take as the audit sample. No label's value has a say in it.

    Any front of the order is a uniform sample, but each gap in it widens the interval. So the front ends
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
