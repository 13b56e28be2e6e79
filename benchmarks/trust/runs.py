"""Default sessions that are assessed as they grow, and the truth that they are compared with."""

from collections.abc import Iterator

import numpy as np

from label_saving.tasks import Sessions
from querist.engine.methods import resolve
from querist.engine.round import run_round
from querist.engine.state import RoundState
from querist.features.arrays import Floats, Ids, Mask
from querist.features.table import FeatureTable
from querist.lab.session import answer
from querist.learners.model import decide
from querist.quality.assess import assess
from querist.schemas.quality import Accuracy, Interval, Quality
from querist.sessions.label_log import Event
from querist.sessions.votes import IMPORT

CHECKS = sorted(base * 2**doubling for base in (50, 60, 70, 85) for doubling in range(7))  # label counts


def begin(sessions: Sessions, seed: int, table: FeatureTable | None = None) -> RoundState:
    settings, prepared = sessions.settings.model_copy(update={"seed": seed}), sessions.prepared
    return RoundState.begin(
        settings, resolve(settings), table or prepared.table, prepared.names, len(sessions.truth)
    )


def ask(state: RoundState, truth: Mask, queries: int) -> RoundState:
    """Answers until so many queries are done, or none is left. Batches grow with the session."""
    while (left := queries - (done := len(state.label_log.reasons))) > 0:
        ranking = run_round(state, min(left, max(10, done // 8)))
        if not len(ranking.rows):
            break
        answer(state, truth, ranking.rows, ranking.reasons)
    return state


def checks(state: RoundState, truth: Mask, most: int) -> Iterator[tuple[int, Quality]]:
    """The quality at each of `CHECKS` up to `most` queries."""
    for queries in CHECKS:
        if queries <= min(most, state.size):
            yield queries, now(ask(state, truth, queries))


def now(state: RoundState) -> Quality:
    return assess(state, len(state.label_log))


def import_labels(state: RoundState, labels: Mask, rows: Ids) -> None:
    """As an unverified import."""
    step = len(state.label_log)
    state.label_log.extend(
        Event(step, row, IMPORT, "import", tuple(np.flatnonzero(labels[row]).tolist()))
        for row in rows.tolist()
    )


def pool_predictions(state: RoundState) -> Mask:
    """For every pool document, by a model that has not learnt its label."""
    proba: Floats = state.table.apply(state.fit.proba, np.arange(state.size))
    proba[state.fit.training.rows] = state.fit.model.held_out()
    return decide(proba, state.settings.multi_label)


def pool_accuracy(state: RoundState, truth: Mask) -> float:
    return float((pool_predictions(state) == truth[: state.size]).all(axis=1).mean())


def covers(interval: Accuracy | Interval | None, value: float) -> bool:
    return interval is not None and bool(interval.low - 1e-9 <= value <= interval.high + 1e-9)


def tally(outcomes: list[bool]) -> str:
    return f"{sum(outcomes)} of {len(outcomes)}"
