"""Audits: queries drawn uniformly from the pool, so that quality can be estimated without bias.

The seed fixes one random order of the pool, and an audit is the first document in it that no person has
dealt with. So the documents up to the last audit are a uniform sample, however each came by its label.
A document whose only label is an unverified import or a weak label can be an audit like any other.
"""

from collections.abc import Mapping

import numpy as np

from querist.features.arrays import NO_IDS, Floats, Ids, lottery
from querist.sessions.label_log import AUDIT
from querist.sessions.settings import SessionSettings
from querist.sessions.state import SessionState
from querist.sessions.timeline import Flag
from querist.strategies.pool import lowest

__all__ = ["AUDIT", "audit_order", "due_audits", "is_scheduled", "with_audits"]

DEALT_WITH = Flag.HUMAN | Flag.SKIPPED | Flag.DELETED
# Queries, and the default audits among them. An audit narrows the interval but teaches less than a chosen
# query, and the first labels teach most. benchmarks/quality.py measures the width, and benchmarks/saving.py
# the cost. One query in ten follows.
SCHEDULE = (40, 100, 200, 400, 400 + 10**10), (0, 23, 40, 84, 84 + 10**9)
# With `finish` they only steer, since the certificate has a sample of its own.
SCHEDULE_TO_FINISH = (20, 200, 200 + 10**10), (0, 20, 20 + 10**9 // 2)
# An unverified import of so many labels gets so many audits, even if no document is unlabelled.
# A hundred measure it to about 8 points either way; a smaller import is not worth a measurement.
LARGE_IMPORT, IMPORT_AUDITS = 50, 100
SHORTEST_ORDER = 8192  # rows that are sorted at once; more are sorted when these run out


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
    state: SessionState,
    pending: Mapping[int, str],
    chosen: Ids,
    reason: str,
    count: int,
    leased: Ids = NO_IDS,
) -> dict[int, str]:
    """The next `count` queries with their reasons. No place depends on those behind it, nor so on `count`."""
    places, drawn = due_audits(state, pending, count, count, leased)
    due, draws, choices = set(places.tolist()), iter(drawn.tolist()), iter(chosen.tolist())
    queries: dict[int, str] = {}
    for place in range(count):
        if place in due and (row := next((row for row in draws if row not in queries), None)) is not None:
            queries[row] = AUDIT
        elif (row := next((row for row in choices if row not in queries), None)) is not None:
            queries[row] = reason
        else:
            return queries | dict.fromkeys(
                _import_audits(state, {**pending, **queries}, count - place, leased), AUDIT
            )
    return queries


def _import_audits(state: SessionState, pending: Mapping[int, str], count: int, leased: Ids) -> list[int]:
    """Audits that check an import when the strategy has nothing left to ask."""
    settings, log = state.settings, state.label_log
    if not is_scheduled(settings) or len(log.imported) < LARGE_IMPORT:
        return []
    owed = IMPORT_AUDITS + settings.extra_audits - log.audits - _unanswered(state, pending).count(AUDIT)
    return _next_free(state, pending, min(owed, count), leased).tolist() if owed > 0 else []


def _unanswered(state: SessionState, pending: Mapping[int, str]) -> list[str]:
    return [reason for row, reason in pending.items() if row not in state.label_log.reasons]


def due_audits(
    state: SessionState, pending: Mapping[int, str], count: int, spare: int = 0, leased: Ids = NO_IDS
) -> tuple[Ids, Ids]:
    """Places among the next `count` queries that go to audits, ascending; their rows, and `spare` more."""
    log = state.label_log
    unanswered = _unanswered(state, pending)
    ahead = np.arange(1, count + 1)
    scheduled = _scheduled(state, len(log.reasons) + len(unanswered) + ahead)
    owed = (scheduled + 1e-9).astype(np.int64) + state.settings.extra_audits
    due = np.minimum(np.maximum(owed - log.audits - unanswered.count(AUDIT), 0), ahead)
    places = np.searchsorted(due, ahead[: due[-1] if count else 0])
    rows = _next_free(state, pending, len(places) + spare, leased) if len(places) else NO_IDS
    return places[: len(rows)], rows


def is_scheduled(settings: SessionSettings) -> bool:
    """Whether the session has the default audits."""
    return (
        settings.audit_share is None
        and not settings.find
        and (settings.strategy.name == "auto" or settings.finish is not None)
    )


def _scheduled(state: SessionState, queries: Ids) -> Floats:
    """The audits that belong among so many queries."""
    settings, log = state.settings, state.label_log
    if not is_scheduled(settings):
        return np.asarray((settings.audit_share or 0.0) * queries)
    # Labels that came without a query shorten the start, in which every query goes to the model.
    schedule = SCHEDULE_TO_FINISH if settings.finish else SCHEDULE
    head_start = np.clip(len(log.labels) - len(log.reasons), 0, schedule[0][0])
    return np.asarray(np.interp(queries + head_start, *schedule))


def _next_free(state: SessionState, pending: Mapping[int, str], count: int, leased: Ids) -> Ids:
    taken = state.label_log.standings.now(state.size).has(DEALT_WITH)
    taken[list(pending)] = taken[leased] = True
    length = int(np.count_nonzero(taken)) + count
    order = audit_order(state, length)[:length]
    return order[~taken[order]][:count]
