"""People's labels until a table is certified, beside the peers' counts. docs/finish.md has the results.

python benchmarks/finish.py DATA finish_peers.json [--part peers] [--seeds 5] [--embeddings DIR]
"""

import argparse
import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import geometric_mean, median
from time import perf_counter
from typing import Any

import numpy as np
from platformdirs import user_cache_path
from threadpoolctl import threadpool_limits

from label_saving.tasks import Sessions, Task
from querist.engine.methods import resolve
from querist.engine.round import run_round
from querist.engine.state import RoundState
from querist.features.table import FeatureTable
from querist.lab.finishing import true_accuracy, until_finished
from querist.lab.session import answer
from querist.quality.table.accuracy import table_accuracy
from querist.quality.table.finish import Finishing
from querist.sessions.label_log import Event
from querist.sessions.settings import Finish
from replication.corpora import records
from saving import row

BATCH = 20
TASKS = "sms_spam", "r8", "trec6", "agnews", "banking77", "mr", "20ng"


@dataclass(frozen=True)
class Run:
    labels: int
    accuracy: float
    sample: int  # rows drawn for the last certificate
    forecasts: list[float]  # labels said to remain over those that did, from halfway on


@dataclass(frozen=True, eq=False)
class Benchmark:
    data: Path
    counts: dict[str, Any]
    embeddings: Path
    seeds: int

    def peers(self) -> None:
        """Pools with a language model's recorded answers: labels for 95%, with 95% confidence."""
        row("Pool", ["Querist", "Best peer", "Ratio", "Lowest accuracy", "Forecasts within 1.5x"])
        for with_source in True, False:
            ratios = []
            for name, peer in self.counts.items():
                runs = [
                    finish(self._begin(name, seed, with_source), self._pool(name).truth)
                    for seed in self._seeds
                ]
                best = (
                    min(peer["pac"], peer["bargain"], peer["without_llm"])
                    if with_source
                    else peer["without_llm"]
                )
                labels = np.mean([run.labels for run in runs])
                ratios.append(labels / best)
                title = f"{name}, {'with' if with_source else 'without'} the answers"
                row(title, [f"{labels:,.0f}", f"{best:,}", f"{ratios[-1]:.2f}", *checks(runs)])
            row("Geometric mean", ["", "", f"{geometric_mean(ratios):.2f}", "", ""])

    def outcomes(self) -> None:
        """The table's accuracy by people's labels, and how often its interval held."""
        row("Pool", ["0", "100", "400", "Least lead over person, else source", "Held", "Cost of junk at 100"])
        for name in self.counts:
            sessions, said = self._pool(name), self._answers(name)
            truth = sessions.truth
            right = truth[np.arange(len(said)), [label for label, _ in said]]
            for goal in None, Finish():
                scores, leads, held, costs = {0: [], 100: [], 400: []}, [], [], []
                for seed in self._seeds:
                    state = self._begin(name, seed, True, goal)
                    for labels in until_finished(state, truth, BATCH):
                        table, accuracy = state.labelled(len(state.label_log)), true_accuracy(state, truth)
                        leads.append(accuracy - (right | ~table.unchecked).mean())
                        if labels in scores:
                            scores[labels].append(accuracy)
                        if labels % 100 == 0 and (figure := table_accuracy(table)):
                            held.append(figure.low <= accuracy <= figure.high)
                        if labels == 400:
                            break
                    costs.append(self._cost_of_junk(name, seed, goal))
                cells = [
                    *(np.mean(each) for each in scores.values()),
                    min(leads),
                    np.mean(held),
                    np.mean(costs),
                ]
                row(f"{name}{', `finish`' if goal else ''}", [f"{each:.3f}" for each in cells])

    def tasks(self) -> None:
        """Pools without a source."""
        row("Task", ["Rows", "Labels", "Lowest accuracy", "Forecasts within 1.5x"])
        for name in TASKS:
            sessions = self._task(name)
            runs = [finish(begin(sessions, seed, Finish()), sessions.truth) for seed in self._seeds]
            labels = np.mean([run.labels for run in runs])
            row(name, [f"{len(sessions.truth):,}", f"{labels:,.0f}", *checks(runs)])

    def scale(self) -> None:
        """Rows drawn from one pool with replacement, so that only their number differs."""
        row("Rows", ["Labels", "Of them the sample", "Lowest accuracy", "A round, ms"])
        sessions = self._task("sms_spam")
        for size in 3_000, 100_000:
            rows = np.random.default_rng(0).integers(len(sessions.truth), size=size)
            features, truth = sessions.prepared.table.take(rows), sessions.truth[rows]
            table = FeatureTable(features[:0])
            table.add(np.arange(size), features)
            runs = [finish(begin(sessions, seed, Finish(), table), truth) for seed in self._seeds]
            state, seconds = begin(sessions, 0, Finish(), table), []
            for _ in range(runs[0].labels):
                started, ranking = perf_counter(), run_round(state, 32)
                seconds.append(perf_counter() - started)
                answer(state, truth, ranking.rows[:1], ranking.reasons[:1])
            means = [f"{np.mean([getattr(run, each) for run in runs]):,.0f}" for each in ("labels", "sample")]
            row(f"{size:,}", [*means, checks(runs)[0], f"{1000 * median(seconds):.0f}"])

    @property
    def _seeds(self) -> range:
        return range(self.seeds)

    @cache  # noqa: B019
    def _pool(self, name: str) -> Sessions:
        rows = [each | {"split": "pool"} for each in records(self.data / "llm", name)]
        return Sessions(Task.of(rows, self.embeddings / f"llm-{name}.npy"))

    def _task(self, name: str) -> Sessions:
        return Sessions(Task.of(records(self.data / "tasks", name), self.embeddings / f"{name}.npy"))

    def _answers(self, name: str) -> list[tuple[int, float | None]]:
        classes = self._pool(name).task.classes
        return [
            (classes.index(each["answer"]), each["confidence"]) for each in records(self.data / "llm", name)
        ]

    def _begin(self, name: str, seed: int, with_source: bool, goal: Finish | None = Finish()) -> RoundState:  # noqa: B008
        return hinted(begin(self._pool(name), seed, goal), self._answers(name) if with_source else [])

    def _cost_of_junk(self, name: str, seed: int, goal: Finish | None) -> float:
        sessions, scores = self._pool(name), []
        junk = np.random.default_rng(seed).integers(len(sessions.task.classes), size=len(sessions.truth))
        for said in [], [(label, None) for label in junk.tolist()]:
            state = hinted(begin(sessions, seed, goal), said)
            next(labels for labels in until_finished(state, sessions.truth, BATCH) if labels >= 100)
            scores.append(true_accuracy(state, sessions.truth))
        return scores[0] - scores[1]


def begin(
    sessions: Sessions, seed: int, goal: Finish | None, table: FeatureTable | None = None
) -> RoundState:
    settings = sessions.settings.model_copy(update={"seed": seed, "finish": goal})
    table = table or sessions.prepared.table
    return RoundState.begin(settings, resolve(settings), table, sessions.prepared.names, len(table.rows))


def hinted(state: RoundState, said: list[tuple[int, float | None]]) -> RoundState:
    state.label_log.extend(
        Event(0, place, "source", "weak", (label,), "", confidence)
        for place, (label, confidence) in enumerate(said)
    )
    return state


def finish(state: RoundState, truth: Any) -> Run:
    said = {}
    for labels in until_finished(state, truth, BATCH):
        if labels % 100 == 0 and (table := state.labelled(len(state.label_log))):
            said[labels] = Finishing(table, Finish()).remaining
    forecasts = [left / (labels - at) for at, left in said.items() if labels / 2 <= at < labels]
    sample = int(np.count_nonzero(state.certificate.drawn)) if state.certificate else 0
    return Run(labels, true_accuracy(state, truth), sample, forecasts)


def checks(runs: list[Run]) -> list[str]:
    close = [1 / 1.5 <= each <= 1.5 for run in runs for each in run.forecasts]
    return [f"{min(run.accuracy for run in runs):.3f}", f"{sum(close)} of {len(close)}"]


def main() -> None:
    parts = "peers", "outcomes", "tasks", "scale"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder with llm/ and tasks/")
    parser.add_argument("peers", type=Path, help="finish_peers.json")
    parser.add_argument("--part", action="append", choices=parts, help="default: all")
    parser.add_argument("--embeddings", type=Path, default=user_cache_path("querist") / "benchmarks")
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    options.embeddings.mkdir(parents=True, exist_ok=True)
    benchmark = Benchmark(
        options.data, json.loads(options.peers.read_text()), options.embeddings, options.seeds
    )
    with threadpool_limits(1):
        for part in options.part or parts:
            print(f"\n{getattr(benchmark, part).__doc__}\n")
            getattr(benchmark, part)()


if __name__ == "__main__":
    main()
