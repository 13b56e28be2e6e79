"""The figure of a fast table."""

import numpy as np
import pytest

from quality.world import World
from querist.engine.fast.fitting import FittedCopy
from querist.engine.fast.table import fast_accuracy
from querist.engine.fast.term_copy import Reading
from querist.quality.table.accuracy import table_accuracy


def test_the_audits_show_what_a_poor_copy_costs():
    world = World(size=2000, noise=0.2, audit_share=0.8)
    for _ in range(10):
        world.label(30)
    table, rng, rows = world.state.labelled(world.seq), np.random.default_rng(0), np.arange(2000)
    wrong, doubtful, copied = rng.random((3, 2000)) < [[0.5], [0.2], [0.7]]
    said = np.where(wrong[:, None], np.roll(world.truth, 1, axis=1), world.truth)
    fitted = FittedCopy(None, rows, np.where(said, 0.9, 0.1 / (said.shape[1] - 1)), doubtful)
    figure = fast_accuracy(table, copied, fitted, lambda _, rows: (rows, Reading(said[:0], wrong[:0], {})))

    proba = np.where((copied & ~doubtful)[:, None], fitted.proba, table.model.proba(rows))
    right = (table.outcomes(rows, proba).labels == world.truth).all(axis=1).mean()
    assert figure.low < right < figure.high < table_accuracy(table).low
    assert figure.estimate == pytest.approx(right, abs=0.04)
