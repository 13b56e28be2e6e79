"""How honest the quality figures, the stopping advice and the review list are. See docs/quality.md.

python benchmarks/quality.py DATA [--part estimates] [--embeddings DIR] [--seeds N] [--hard]
"""

import argparse
from dataclasses import dataclass
from pathlib import Path
from time import process_time
from typing import Any, NamedTuple

import numpy as np
from platformdirs import user_cache_path
from threadpoolctl import threadpool_limits

from label_saving.measures import calibration_error
from label_saving.tasks import Sessions, Task
from querist.engine.methods import resolve
from querist.engine.round import run_round
from querist.engine.state import RoundState
from querist.lab.session import answer, rounds
from querist.quality.assess import assess
from querist.quality.review import to_review
from replication.corpora import records
from saving import row

TASKS = "agnews", "trec6", "banking77", "20ng", "r8", "sms_spam", "mr"
CHECKS = sorted(base * 2**doubling for base in (20, 25, 30, 35) for doubling in range(8))  # label counts
CLOSE = 0.02  # to the accuracy of twice the labels


class Estimate(NamedTuple):
    covers_test: bool
    covers_pool: bool
    width: float
    error_on_test: float
    error_on_pool: float
    calibration_on_test: float
    milliseconds: float


def estimates(tasks: dict[str, Sessions], seeds: int) -> None:
    """Against the test split, and against the whole pool's true labels."""
    table = {name: [_estimates(each, seed) for seed in range(seeds)] for name, each in tasks.items()}
    means = np.array([np.mean(runs, axis=0) for runs in table.values()])  # task, label count, figure
    row("Labels", ["", *tasks, "mean"])
    for place, labels in enumerate((100, 200, 400)):
        for figure, values in zip(Estimate._fields, means[:, place].T, strict=True):
            scale = 1 if figure == "milliseconds" else 100
            row(str(labels), [figure, *(f"{scale * value:.1f}" for value in [*values, values.mean()])])


def _estimates(sessions: Sessions, seed: int) -> list[Estimate]:
    found, truth = [], sessions.task.targets[sessions.task.test]
    for state in sessions.at(seed, [100, 200, 400]):
        started = process_time()
        accuracy = assess(state, len(state.label_log)).accuracy
        milliseconds = 1000 * (process_time() - started)
        assert accuracy
        truths = sessions.accuracy(state), _pool_accuracy(state, sessions)
        covers = (accuracy.low <= each <= accuracy.high for each in truths)
        errors = (abs(accuracy.estimate - each) for each in truths)
        calibration = calibration_error(state.fit.proba(sessions.test), truth)
        found.append(Estimate(*covers, accuracy.high - accuracy.low, *errors, calibration, milliseconds))
    return found


def _pool_accuracy(state: RoundState, sessions: Sessions) -> float:
    proba = state.table.apply(state.fit.proba, state.table.rows)
    proba[state.fit.training.rows] = state.fit.model.held_out()
    return float(sessions.truth[state.table.rows, proba.argmax(axis=1)].mean())


@dataclass(frozen=True)
class Run:
    stop: int
    close: dict[int, bool]  # by label count; twice the labels are at most the whole pool

    @property
    def first_close(self) -> int:
        return min([self.stop, *(labels for labels, close in self.close.items() if close)])


def stopping(tasks: dict[str, Sessions], seeds: int) -> None:
    row("Task", ["median stop", "close at the stop", "close in 90% of runs from", "first close in the run"])
    everything = []
    for name, sessions in tasks.items():
        everything += (runs := [_stopping(sessions, seed) for seed in range(seeds)])
        stop = np.median([run.stop for run in runs])
        shared = [labels for labels in CHECKS if all(labels in run.close for run in runs)]
        safe = [labels for labels in shared if np.mean([run.close[labels] for run in runs]) >= 0.9]
        earliest = f"{safe[0]} ({stop / safe[0]:.1f}x)" if safe else f"over {shared[-1]}"
        row(name, [f"{stop:.0f}", _close(runs), earliest, _lateness(runs)])
    row("all", ["", _close(everything), "", _lateness(everything)])


def _close(runs: list[Run]) -> str:
    """A stop too late to be checked counts as a miss."""
    return f"{sum(run.close.get(run.stop, False) for run in runs)} of {len(runs)}"


def _lateness(runs: list[Run]) -> str:
    return f"{np.median([run.stop / run.first_close for run in runs]):.1f}x"


def _stopping(sessions: Sessions, seed: int) -> Run:
    """Runs to twice the advised stop, or 200 labels if that is more. Late batches grow by a tenth."""
    state, stop, accuracy = _begin(sessions, seed), None, {}
    for labels in CHECKS:
        while (left := min(labels, state.size) - len(state.label_log)) > 0:
            ranking = run_round(state, min(left, max(sessions.task.batch, len(state.label_log) // 10)))
            answer(state, sessions.truth, ranking.rows, ranking.reasons)
        accuracy[labels] = sessions.accuracy(state)
        if not stop and assess(state, len(state.label_log)).stop.advised:
            stop = labels
        if stop and labels >= max(2 * stop, 200):
            break
    close = {n: accuracy[2 * n] - accuracy[n] <= CLOSE + 1e-9 for n in accuracy if 2 * n in accuracy}
    return Run(stop or CHECKS[-1], close)


def review(tasks: dict[str, Sessions], seeds: int) -> None:
    """Flipped labels among the top 20 to review, when a tenth of the answers name another class."""
    row("Flipped among the top 20", list(tasks))
    for labels, imported in (200, False), (400, False), (1000, True):
        found = [[_flipped(each, seed, labels, imported) for seed in range(seeds)] for each in tasks.values()]
        cells = [f"{np.mean(each):.1f} (least {min(each)})" for each in found]
        row(f"{labels} {'imported' if imported else 'queried'}", cells)


def _flipped(sessions: Sessions, seed: int, labels: int, imported: bool) -> int:
    rng, (size, classes) = np.random.default_rng(seed), sessions.truth.shape
    flipped = rng.random(size) < 0.1
    given = (sessions.truth.argmax(axis=1) + flipped * rng.integers(1, classes, size)) % classes
    answers = np.eye(classes, dtype=np.bool_)[given]
    state = _begin(sessions, seed)
    if imported:
        answer(state, answers, rng.choice(size, labels, replace=False))
    for _ in rounds(state, answers, labels, sessions.task.batch):
        pass
    return int(flipped[[doubt.row for doubt in to_review(state, labels, 20)]].sum())


def _begin(sessions: Sessions, seed: int) -> RoundState:
    settings, prepared = sessions.settings.model_copy(update={"seed": seed}), sessions.prepared
    return RoundState.begin(settings, resolve(settings), prepared.table, prepared.names, len(sessions.truth))


def hard_corpora(data: Path) -> dict[str, list[dict[str, Any]]]:
    """Corpora that are learnt slowly: 3,000 documents for the pool and 1,500 to test."""

    def drawn(name: str, classes: set[str]) -> list[dict[str, Any]]:
        found = [(each["text"], each.get("labels") or [each.get("label")]) for each in records(data, name)]
        single = [(text, labels[0]) for text, labels in found if len(labels) == 1 and labels[0] in classes]
        order = np.random.default_rng(0).permutation(len(single))[:4500]
        return [
            {"text": single[i][0], "label": single[i][1], "split": "pool" if place % 3 else "test"}
            for place, i in enumerate(order)
        ]

    return {
        "imdb-reviews": drawn("imdb_100k", {"positive", "negative"}),
        "five-emotions": drawn("goemotions", {"joy", "annoyance", "confusion", "optimism", "surprise"}),
    }


def main() -> None:
    parts = {part.__name__: part for part in (estimates, stopping, review)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--part", choices=parts, action="append")
    parser.add_argument("--embeddings", type=Path, default=user_cache_path("querist") / "benchmarks")
    parser.add_argument("--seeds", type=int, default=15)
    parser.add_argument("--hard", action="store_true", help="on two other corpora")
    options = parser.parse_args()
    options.embeddings.mkdir(parents=True, exist_ok=True)
    with threadpool_limits(1):
        data, folder = options.data, options.embeddings
        corpora = hard_corpora(data) if options.hard else {n: records(data / "tasks", n) for n in TASKS}
        tasks = {name: Sessions(Task.of(rows, folder / f"{name}.npy")) for name, rows in corpora.items()}
        for part in options.part or parts:
            parts[part](tasks, options.seeds)


if __name__ == "__main__":
    main()
