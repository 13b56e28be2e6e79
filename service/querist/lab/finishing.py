"""A simulated session with the setting `finish`, answered from known labels until it stops."""

from collections.abc import Iterator

import numpy as np

from querist.engine.round import run_round
from querist.engine.state import RoundState
from querist.features.arrays import Mask
from querist.lab.session import answer
from querist.quality.evidence.scores import all_right


def until_finished(state: RoundState, targets: Mask, batch: int) -> Iterator[int]:
    """Yields the number of people's labels before each batch, and at the stop."""
    while True:
        ranking = run_round(state, batch)
        yield len(state.label_log.human)
        if ranking.finished or not len(ranking.rows):
            return
        answer(state, targets, ranking.rows, ranking.reasons)


def true_accuracy(state: RoundState, targets: Mask) -> float:
    """The share of the table's lines that are right."""
    if not (table := state.labelled(len(state.label_log))):
        return 0.0
    labels = table.outcomes(np.arange(table.size)).labels
    return float(np.average(all_right(labels, targets[: table.size]), weights=table.lines))
