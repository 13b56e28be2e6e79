"""What weak labels add to people's, by kind of source. docs/labels.md has the results.

python benchmarks/weak_labels.py DATA [--tasks trec6,mr] [--seeds 5] [--embeddings DIR] [--speed]

The sources are simulated from the corpora's own labels. Accuracy is that of the model on unseen test texts.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from time import process_time

import numpy as np
from numpy.random import Generator
from platformdirs import user_cache_path
from scipy.cluster.vq import kmeans2
from threadpoolctl import threadpool_limits

from label_saving.tasks import Sessions, Task
from querist.engine.methods import resolve
from querist.engine.round import run_round
from querist.engine.state import RoundState
from querist.features.arrays import Floats, Ids
from querist.features.matrix import unit
from querist.features.table import FeatureTable
from querist.lab.session import answer
from querist.sessions.label_log import Event
from querist.sessions.settings import SessionSettings
from replication.corpora import records

TASKS = "banking77,20ng,mr,agnews,trec6"
LABELS = 100, 400  # from people, audits included
BATCH = 20

Sources = dict[str, tuple[Ids, Ids]]  # by name: rows, and the class given to each
Simulation = Callable[[Ids, Floats, Generator], Sources]  # from the true classes and the dense features


def everywhere(classes: Ids) -> Sources:
    return {"source": (np.arange(len(classes)), classes)}


def wrong(truth: Ids, rng: Generator) -> Ids:
    count = truth.max() + 1
    return (truth + rng.integers(1, count, len(truth))) % count


def noisy(truth: Ids, points: Floats, rng: Generator) -> Sources:
    """80% right, random errors"""
    return everywhere(np.where(rng.random(len(truth)) < 0.8, truth, wrong(truth, rng)))


def random(truth: Ids, points: Floats, rng: Generator) -> Sources:
    """Unrelated: random"""
    return everywhere(rng.integers(truth.max() + 1, size=len(truth)))


def unrelated(truth: Ids, points: Floats, rng: Generator) -> Sources:
    """Unrelated, but a function of the text"""
    values = points @ rng.normal(size=points.shape[1])
    values -= (np.bincount(truth, values) / np.maximum(np.bincount(truth), 1))[truth]  # no class stands out
    ranks = np.argsort(np.argsort(values))
    return everywhere(rng.permutation(truth.max() + 1)[ranks * (truth.max() + 1) // len(truth)])


def blind_spots(truth: Ids, points: Floats, rng: Generator) -> Sources:
    """Systematic: always wrong on 7 of 24 topics"""
    topics = kmeans2(points, 24, minit="points", seed=rng)[1]
    shifts = rng.integers(1, truth.max() + 1, 24) * (np.arange(24) < 7)
    return everywhere((truth + shifts[topics]) % (truth.max() + 1))


def confused(truth: Ids, points: Floats, rng: Generator) -> Sources:
    """Systematic: a quarter of the classes are taken for others"""
    order, taken_for = rng.permutation(truth.max() + 1), np.arange(truth.max() + 1)
    quarter = max(1, len(order) // 4)
    taken_for[order[:quarter]] = order[quarter : 2 * quarter]
    return everywhere(taken_for[truth])


def poor_model(truth: Ids, points: Floats, rng: Generator) -> Sources:
    """Systematic: a poor model, of three examples a class"""
    examples = [rng.permutation(np.flatnonzero(truth == label))[:3] for label in range(truth.max() + 1)]
    centres = unit(np.array([points[rows].sum(axis=0) for rows in examples]))
    return everywhere((points @ centres.T).argmax(axis=1))


def rules(truth: Ids, points: Floats, rng: Generator) -> Sources:
    """Rules for up to six classes, each finding a third and 80% right"""
    sources = {}
    for label in np.argsort(-np.bincount(truth))[:6]:
        hits = np.flatnonzero((truth == label) & (rng.random(len(truth)) < 1 / 3))
        rows = np.append(hits, rng.permutation(np.flatnonzero(truth != label))[: len(hits) // 4])
        sources[f"rule {label}"] = rows, np.full(len(rows), label)
    return sources


def begin(
    sessions: Sessions, table: FeatureTable, seed: int, sources: Sources, strategy: str = "auto"
) -> RoundState:
    settings = SessionSettings.model_validate(
        sessions.settings.model_dump() | {"seed": seed, "strategy": strategy}
    )
    state = RoundState.begin(settings, resolve(settings), table, sessions.prepared.names, len(table.rows))
    for name, (rows, classes) in sources.items():
        step, pairs = len(state.label_log), zip(rows.tolist(), classes.tolist(), strict=True)
        state.label_log.extend(Event(step, row, name, "weak", (label,)) for row, label in pairs)
    return state


def curve(sessions: Sessions, seed: int, simulate: Simulation | None, strategy: str) -> list[float]:
    table, truth = sessions.prepared.table, sessions.truth.argmax(axis=1)
    sources = simulate(truth, table.whole.dense, np.random.default_rng(seed)) if simulate else {}
    state, accuracies = begin(sessions, table, seed, sources, strategy), []
    for labels in range(BATCH, LABELS[-1] + 1, BATCH):
        ranking = run_round(state, BATCH)
        answer(state, sessions.truth, ranking.rows, ranking.reasons)
        if labels in LABELS:
            accuracies.append(100 * sessions.accuracy(state))
    return accuracies


def ceiling(sessions: Sessions) -> float:
    state = begin(sessions, sessions.prepared.table, 0, {})
    answer(state, sessions.truth, np.arange(state.size))
    return 100 * sessions.accuracy(state)


def gains(tasks: dict[str, Sessions], seeds: int) -> None:
    def mean(sessions: Sessions, simulate: Simulation | None, runs: int, strategy: str = "auto") -> Floats:
        return np.mean([curve(sessions, seed, simulate, strategy) for seed in range(runs)], axis=0)

    print(f"Points of accuracy at {LABELS} labels from people\n")
    row("Source", [*tasks, "mean"])
    plain = np.array([mean(each, None, 2 * seeds) for each in tasks.values()])
    row("None", [f"{early:.1f}, {late:.1f}" for early, late in [*plain, plain.mean(axis=0)]])
    most = np.array([ceiling(each) for each in tasks.values()]) - plain[:, 0]
    row("For comparison: people label the whole pool", [f"{each:+.1f}" for each in [*most, most.mean()]])
    kinds = [(each, "auto") for each in (noisy, random, unrelated, blind_spots, confused, poor_model, rules)]
    for simulate, strategy in [*kinds, (noisy, "random")]:
        gained = np.array([mean(each, simulate, seeds, strategy) for each in tasks.values()]) - plain
        title = f"{simulate.__doc__}{'' if strategy == 'auto' else '; people label at random'}"
        row(title, [f"{early:+.1f}, {late:+.1f}" for early, late in [*gained, gained.mean(axis=0)]])


def speed(sessions: Sessions, size: int = 100_000) -> None:
    """On one corpus repeated to `size` documents."""
    copies = np.arange(size) % len(sessions.truth)
    features, targets = sessions.prepared.table.take(copies), sessions.truth[copies]
    table = FeatureTable(features[:0])
    table.add(np.arange(size), features)
    row("Weak labels", ["first round, CPU s", "median later round, CPU ms"])
    for sources in {}, noisy(targets.argmax(axis=1), features.codes, np.random.default_rng(0)):
        state, seconds = begin(sessions, table, 0, sources), []
        for _ in range(200):
            started = process_time()
            ranking = run_round(state, 32)
            seconds.append(process_time() - started)
            answer(state, targets, ranking.rows[:1], ranking.reasons[:1])
        row(f"{size * len(sources):,}", [f"{seconds[0]:.2f}", f"{1000 * np.median(seconds[100:]):.1f}"])


def row(title: str, cells: list[str]) -> None:
    print("|", " | ".join([title, *cells]), "|", flush=True)


def load(data: Path, embeddings: Path, name: str) -> Sessions:
    return Sessions(Task.of(records(data / "tasks", name), embeddings / f"{name}.npy"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder with tasks/")
    parser.add_argument("--tasks", default=TASKS)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--embeddings", type=Path, default=user_cache_path("querist") / "benchmarks")
    parser.add_argument("--speed", action="store_true", help="time rounds on the first task instead")
    options = parser.parse_args()
    options.embeddings.mkdir(parents=True, exist_ok=True)
    with threadpool_limits(1):
        tasks = {name: load(options.data, options.embeddings, name) for name in options.tasks.split(",")}
        if options.speed:
            speed(next(iter(tasks.values())))
        else:
            gains(tasks, options.seeds)


if __name__ == "__main__":
    main()
