"""How the cost of a round and of the quality figures grows with the labels, on synthetic documents."""

from time import process_time

import numpy as np

from querist.engine.methods import resolve
from querist.engine.round import run_round
from querist.engine.state import RoundState
from querist.features.matrix import Features, unit
from querist.features.table import FeatureTable
from querist.lab.session import answer
from querist.sessions.settings import SessionSettings
from saving import row
from trust.runs import import_labels, now

CLASSES, DIMENSIONS, TURNS = 28, 192, 5


def cost() -> None:
    """Median CPU milliseconds. Nearly the whole pool is labelled, by people or by an import."""
    row("Labels", ["round", "quality figures", "both", "both, the first time"])
    for labels, imported in (4000, False), (16_000, False), (100_000, True):
        rng, size = np.random.default_rng(0), labels + 500
        classes = rng.integers(CLASSES, size=size)
        points = rng.normal(size=(CLASSES, DIMENSIONS))[classes] + rng.normal(0, 4, (size, DIMENSIONS))
        features, truth = Features.of(unit(points)), np.eye(CLASSES, dtype=np.bool_)[classes]
        table = FeatureTable(features[:0])
        table.add(np.arange(size), features)
        settings = SessionSettings(classes=[f"class {number}" for number in range(CLASSES)])
        state = RoundState.begin(settings, resolve(settings), table, None, size)
        (import_labels if imported else answer)(state, truth, np.arange(labels))
        times = []
        for _ in range(TURNS):
            started = process_time()
            ranking = run_round(state, 32)
            ranked = process_time()
            now(state)
            times.append((ranked - started, process_time() - ranked, process_time() - started))
            answer(state, truth, ranking.rows[:1], ranking.reasons[:1])
        row(
            f"{labels:,}{' imported' * imported}",
            [f"{1000 * each:.0f}" for each in (*np.median(times, axis=0), times[0][2])],
        )
