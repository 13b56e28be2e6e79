"""One round: learn, predict, rank. The workers and the lab both run this."""

from collections.abc import Mapping
from dataclasses import dataclass
from time import perf_counter

import numpy as np

from querist.arrays import NO_IDS, Floats, Ids, generator
from querist.history import Fit
from querist.quality.audits import AUDIT, with_audits
from querist.strategies.pool import Pool
from querist.study import Study


@dataclass(frozen=True)
class Ranking:
    rows: Ids  # best first
    reasons: list[str]
    proba: Floats  # (rows, classes); NaN where there is no suggestion
    seconds: dict[str, float]  # by stage


def run_round(study: Study, count: int, pending: Mapping[int, str] | None = None) -> Ranking:
    """Rank `count` documents, behind those `pending` (leased, with their reasons), which keep their turn."""
    pending = pending or {}
    started = perf_counter()
    fit = study.fit
    learnt = perf_counter()

    leased = np.fromiter(pending, np.int64, len(pending))
    queries = {**pending, **with_audits(study, pending, *_choose(study, fit, leased, count), count)}
    ranked, reasons = np.fromiter(queries, np.int64, len(queries)), list(queries.values())
    selected = perf_counter()

    proba = np.full((len(ranked), len(study.spec.classes)), np.nan, np.float32)
    shown = study.table.has(ranked) & np.array([reason != AUDIT for reason in reasons], np.bool_)
    if len(fit.training.rows) and shown.any():
        proba[shown] = fit.proba(study.table.take(ranked[shown]))
    seconds = {"learn": learnt - started, "select": selected - learnt, "predict": perf_counter() - selected}
    return Ranking(ranked, reasons, proba, seconds)


def _choose(study: Study, fit: Fit, leased: Ids, count: int) -> tuple[Ids, str]:
    rows, ledger = study.table.rows, study.ledger
    taken = np.zeros(max(study.size, rows[-1] + 1 if len(rows) else 0), np.bool_)
    taken[fit.training.rows] = taken[leased] = True
    taken[[row for row in ledger.skipped | ledger.deleted if row >= 0]] = True
    candidates = np.flatnonzero(~taken) if len(rows) == len(taken) else rows[~taken[rows]]
    if not len(candidates):
        return NO_IDS, ""
    pool = Pool(candidates, candidates, leased[study.table.has(leased)], fit, study.history, study.cache)
    rng = generator(study.spec.seed, "select", len(fit.training.rows))
    plan = study.recipe.policy.plan(pool, study.memory, rng)
    study.memory = plan.memory
    return plan.strategy(pool, count, rng), plan.reason
