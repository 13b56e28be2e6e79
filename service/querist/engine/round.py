"""One round: learn, predict, rank. The workers and the lab both run this."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from time import perf_counter

import numpy as np

from querist.engine.state import RoundState
from querist.features.arrays import NO_IDS, Floats, Ids, generator, lottery
from querist.quality.evidence.audits import AUDIT, with_audits
from querist.quality.evidence.changes import CHANGED, to_ask_again
from querist.quality.labels.checks import NO_CHECKS, Checks, second_opinions
from querist.quality.search.reading import without_answer
from querist.quality.table.finish import Finishing
from querist.quality.table.queries import finish_queries, has_doubts
from querist.sessions.history import Fit
from querist.sessions.team import CHECK_REASONS
from querist.sessions.timeline import Flag
from querist.strategies.classic import at_random
from querist.strategies.compose import RANDOM
from querist.strategies.pool import Pool

BLIND = AUDIT, *CHECK_REASONS  # reasons of the queries that come without a suggestion


@dataclass(frozen=True)
class Ranking:
    rows: Ids  # best first
    reasons: list[str]
    proba: Floats  # (rows, classes); NaN where there is no suggestion
    seconds: dict[str, float]  # by stage
    finished: bool = False  # the table meets the target of `finish`
    checks: Checks = NO_CHECKS  # second opinions, which are served before these rows


def run_round(
    state: RoundState, count: int, pending: Mapping[int, str] | None = None, leased: Ids = NO_IDS
) -> Ranking:
    """Rank `count` new documents. The `pending` ones (leased, with their reasons) stay in front of them.

    Other `leased` rows are only kept out of the ranking, which costs less.
    """
    checking = {row: reason for row, reason in (pending or {}).items() if reason in CHECK_REASONS}
    pending = {row: reason for row, reason in (pending or {}).items() if row not in checking}
    started = perf_counter()
    fit = state.fit
    learnt = perf_counter()

    held, finishing = np.fromiter(pending, np.int64, len(pending)), _finishing(state)
    queries = {**pending, **dict.fromkeys(again := _ask_again(state, held, leased)[:count].tolist(), CHANGED)}
    if (left := count - len(again)) and finishing and (finishing.tally or has_doubts(fit)):
        queries |= finish_queries(finishing, fit, queries, leased, left)
    elif left:
        chosen, reason = _choose(state, fit, np.fromiter(queries, np.int64), leased, left)
        queries |= with_audits(state, queries, chosen, reason, left, leased)
    # A table cannot be finished until its people are measured, nor while they err too often.
    urgent = bool(finishing and (not finishing.table.noise or finishing.too_noisy))
    checks = second_opinions(state, count, checking, leased, urgent, idle=len(queries) == len(pending))
    queries = checking | queries
    ranked, reasons = np.fromiter(queries, np.int64, len(queries)), list(queries.values())
    selected = perf_counter()

    proba = np.full((len(ranked), len(state.settings.classes)), np.nan, np.float32)
    shown = state.table.has(ranked) & np.array([reason not in BLIND for reason in reasons], np.bool_)
    if finishing:
        proba[shown] = finishing.table.predicted(ranked[shown]).proba
    elif fit.trained and shown.any():
        proba[shown] = fit.proba(state.table.take(ranked[shown]))
    seconds = {"learn": learnt - started, "select": selected - learnt, "predict": perf_counter() - selected}
    return Ranking(ranked, reasons, proba, seconds, bool(finishing and finishing.done), checks)


def _finishing(state: RoundState) -> Finishing | None:
    """With `finish`: how the table stands, once a certificate is drawn or given up if that is due."""
    if not (target := state.settings.finish) or not (table := state.labelled(len(state.label_log))):
        return None
    finishing = Finishing(table, target).revised(state.may_freeze)
    if finishing.table is not table:
        state.certificate, state.attempts = finishing.table.certificate, finishing.table.attempts
    return finishing


def _ask_again(state: RoundState, pending: Ids, leased: Ids) -> Ids:
    """The free rows whose labels are outdated, in random order: so the first answers teach every part."""
    due = to_ask_again(state.label_log.standings.now(state.size))
    due[pending] = due[leased] = False
    rows = np.flatnonzero(due)
    return rows[np.argsort(lottery(state.settings.seed, CHANGED, state.size)[rows])] if len(rows) else rows


def _choose(state: RoundState, fit: Fit, pending: Ids, leased: Ids, count: int) -> tuple[Ids, str]:
    rows = state.table.rows
    standing = state.label_log.standings.now(max(state.size, rows[-1] + 1 if len(rows) else 0))
    searching = state.settings.find is not None  # then a document with a machine's label is still unread
    taken = standing.has((Flag.HUMAN if searching else Flag.LABELLED) | Flag.SKIPPED | Flag.DELETED)
    taken[pending] = taken[leased] = True
    candidates = np.flatnonzero(~taken) if len(rows) == len(taken) else rows[~taken[rows]]
    if not len(candidates):
        return NO_IDS, ""
    pool = Pool(candidates, candidates, pending[state.table.has(pending)], fit, state.history, state.cache)
    if searching and fit.training.sources and (table := state.labelled(len(state.label_log))):
        pool = replace(pool, with_answers=lambda rows: table.predicted(rows).proba)
    rng = generator(state.settings.seed, "select", len(fit.training.rows))
    if not state.settings.has_choice:
        return at_random(pool, count, rng), RANDOM
    plan = state.recipe.policy.plan(pool, state.memory, rng)
    state.memory = plan.memory
    # Kept documents do not go first in a search, whose test for stopping relies on its own order.
    early = np.isin(candidates, without_answer(state, standing) if searching else state.kept, kind="table")
    if not early.any():
        return plan.strategy(pool, count, rng), plan.reason
    chosen = plan.strategy(pool.only(candidates[early]), count, rng)
    if len(chosen) < count and not early.all():
        chosen = np.append(chosen, plan.strategy(pool.only(candidates[~early]), count - len(chosen), rng))
    return chosen, plan.reason
