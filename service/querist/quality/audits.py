"""Audits: queries drawn uniformly from the pool, so that quality can be estimated without bias."""

from collections.abc import Mapping

import numpy as np

from querist.arrays import NO_IDS, Ids, lottery
from querist.study import Study

AUDIT = "audit"
DEFAULT_SHARE = 0.1


def audit_share(study: Study) -> float:
    if study.spec.audit_share is not None:
        return study.spec.audit_share
    return DEFAULT_SHARE if study.spec.strategy.name == "auto" else 0


def due_audits(study: Study, pending: Mapping[int, str], count: int) -> tuple[Ids, Ids]:
    """Places among the next `count` queries that go to audits, ascending, and the rows to put there."""
    ledger = study.ledger
    served = {**ledger.reasons, **pending}
    done = sum(reason == AUDIT for reason in served.values())
    asked = len(served) + np.arange(1, count + 1)
    owed = np.floor(audit_share(study) * asked).astype(np.int64) + study.spec.extra_audits - done
    due = np.clip(owed, 0, np.arange(1, count + 1))
    places = np.flatnonzero(np.diff(due, prepend=0))
    if not len(places):
        return NO_IDS, NO_IDS
    order = np.argsort(lottery(study.spec.seed, AUDIT, study.size))
    taken = [*ledger.votes, *ledger.skipped, *ledger.deleted, *pending]
    rows = order[~np.isin(order, taken)][: len(places)]
    return places[: len(rows)], rows
