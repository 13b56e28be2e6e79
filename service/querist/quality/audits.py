"""Audits: queries drawn uniformly from the pool, so that quality can be estimated without bias.

The seed fixes one random order of the pool, and an audit is the first document in it that nobody has
dealt with. So the documents up to the last audit are a uniform sample, however each came by its label.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice

import numpy as np

from querist.features.arrays import NO_IDS, Floats, Ids, lottery
from querist.sessions.label_log import LabelLog
from querist.sessions.state import SessionState
from querist.strategies.pool import lowest

AUDIT = "audit"
# Queries, and the default audits among them: the earliest labels are worth most to the model.
SCHEDULE = (20, 100, 400, 10**10), (0, 5, 40, 10**9)
SHORTEST_ORDER = 8192


def audit_order(state: SessionState, length: int) -> Ids:
    """At least the first `length` rows of the pool's random order. Later documents slot in anywhere."""
    size = state.size
    drawn_for, order = state.cache.get("audit order", (0, NO_IDS))
    if drawn_for != size or len(order) < min(length, size):
        tickets = lottery(state.settings.seed, AUDIT, size)
        order = lowest(np.arange(size), tickets, max(2 * length, SHORTEST_ORDER))
        state.cache["audit order"] = size, order
    return np.asarray(order)


def with_audits(
    state: SessionState, pending: Mapping[int, str], chosen: Ids, reason: str, count: int
) -> dict[int, str]:
    """The next `count` queries with their reasons. No place depends on those behind it, nor so on `count`."""
    places, drawn = due_audits(state, pending, count, spare=count)
    due, draws, choices = set(places.tolist()), iter(drawn.tolist()), iter(chosen.tolist())
    queries: dict[int, str] = {}
    for place in range(count):
        for row in draws if place in due else choices:
            if row not in queries:
                queries[row] = AUDIT if place in due else reason
                break
    return queries


def due_audits(
    state: SessionState, pending: Mapping[int, str], count: int, spare: int = 0
) -> tuple[Ids, Ids]:
    """Places among the next `count` queries that go to audits, ascending; their rows, and `spare` more."""
    label_log = state.label_log
    progress: _Progress = state.cache.setdefault("audit progress", _Progress())
    progress.follow(label_log, state.size)
    unanswered = [reason for row, reason in pending.items() if row not in label_log.reasons]
    ahead = np.arange(1, count + 1)
    scheduled = _scheduled(state, len(label_log.reasons) + len(unanswered) + ahead)
    owed = (scheduled + 1e-9).astype(np.int64) + state.settings.extra_audits
    due = np.minimum(np.maximum(owed - progress.audits - unanswered.count(AUDIT), 0), ahead)
    places = np.searchsorted(due, ahead[: due[-1] if count else 0])
    rows = _next_free(state, progress, pending, len(places) + spare) if len(places) else NO_IDS
    return places[: len(rows)], rows


def _scheduled(state: SessionState, queries: Ids) -> Floats:
    """The audits that belong among so many queries."""
    if state.settings.audit_share is not None:
        return state.settings.audit_share * queries
    if state.settings.strategy.name != "auto":
        return np.zeros(len(queries))
    return np.interp(queries, *SCHEDULE)


@dataclass
class _Progress:
    """What earlier rounds have read of the ledger."""

    events: int = 0
    served: int = 0
    audits: int = 0  # among those served
    size: int = 0
    settled: int = 0  # rows at the front of the order that are labelled, skipped or deleted

    def follow(self, label_log: LabelLog, size: int) -> None:
        newest = islice(reversed(label_log.reasons.values()), len(label_log.reasons) - self.served)
        self.audits += list(newest).count(AUDIT)
        if size != self.size or any(event.kind == "retract" for event in label_log.events[self.events :]):
            self.settled = 0
        self.events, self.served, self.size = len(label_log), len(label_log.reasons), size


def _next_free(state: SessionState, progress: _Progress, pending: Mapping[int, str], count: int) -> Ids:
    votes, skipped, deleted = state.label_log.votes, state.label_log.skipped, state.label_log.deleted
    order = audit_order(state, len(votes) + len(skipped) + len(deleted) + len(pending) + count)
    free: list[int] = []
    for place, row in enumerate(map(int, order[progress.settled :]), progress.settled):
        if row in votes or row in skipped or row in deleted:
            progress.settled += place == progress.settled
        elif row not in pending:
            free.append(row)
            if len(free) == count:
                break
    return np.array(free, np.int64)
