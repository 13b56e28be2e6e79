"""A simulated team: people who take turns at a session, and are each wrong at a rate of their own."""

from collections.abc import Iterator, Mapping
from itertools import cycle

import numpy as np
from numpy.random import Generator

from querist.engine.round import Ranking, run_round
from querist.engine.state import RoundState
from querist.features.arrays import Mask
from querist.sessions.label_log import Event
from querist.sessions.votes import NEWCOMER, Classes


def turns(
    state: RoundState, targets: Mask, errors: Mapping[str, float], batch: int, rng: Generator
) -> Iterator[Ranking]:
    """Yields each round before the next person answers `batch` queries. Ends when nobody has any."""
    idle = 0
    for name in cycle(errors):
        yield (ranking := run_round(state, batch))
        lists, step = ranking.checks.by_annotator, len(state.label_log)
        checks = [each[:2] for each in lists.get(name, lists.get(NEWCOMER, []))]
        queries = [*checks, *zip(ranking.rows.tolist(), ranking.reasons, strict=True)][:batch]
        if (idle := 0 if queries else idle + 1) == len(errors):
            return
        state.label_log.extend(
            Event(step, row, name, "label", _answer(state, targets[row], errors[name], rng), reason)
            for row, reason in queries
        )


def _answer(state: RoundState, target: Mask, error: float, rng: Generator) -> Classes:
    """A mistake is another class at random, or in a multi-label session one class too many or too few."""
    said = target.copy()
    if rng.random() < error:
        if state.settings.multi_label:
            said[rng.integers(len(said))] ^= True
        else:
            said = np.roll(said, rng.integers(1, len(said)))
    return tuple(np.flatnonzero(said).tolist())
