"""The thesis's protocols (4.2 and 4.4), and the tables and plots that every experiment prints."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from querist.features.arrays import Floats, Ids
from querist.lab import plots
from querist.lab.corpus import Corpus
from querist.lab.entries import Entry
from querist.lab.protocol import Protocol
from querist.lab.results import MEASURES, Results
from querist.lab.simulation import compare
from querist.lab.statistics import Estimate, deficiency, jackknife, labels_to_reach, margin
from replication import corpora

Entries = Mapping[str, Entry]
NEWS_TERMS = {"name": "terms", "weighting": "length"}
R10_TERMS = {"name": "terms", "weighting": "tfidf", "length": 100}


@dataclass(frozen=True)
class Bench:
    data: Path
    out: Path
    jobs: int | None
    pools: int = 3  # trials on R10; the thesis has 10

    def run(self, corpus: Corpus, entries: Entries, **protocol: Any) -> Results:
        return compare(
            corpus, entries, Protocol(**{"batch": 1, "every": 5, "stop": None} | protocol), self.jobs
        )

    def newsgroups(
        self, entries: Entries, problems: Iterable[str] = corpora.NEWSGROUPS, **changes: Any
    ) -> dict[str, Results]:
        """Ten folds; 3 + 3 labels to start with, then 100 queries."""
        protocol = {"folds": 10, "trials": 1, "start": 3, "budget": 106} | changes
        return {name: self.run(corpora.newsgroups(self.data, name), entries, **protocol) for name in problems}

    def r10(self, entries: Entries, **changes: Any) -> Results:
        """Pools of 1,000; for each topic 10 + 10 labels to start with, then 100 queries."""
        protocol = {
            "trials": self.pools,
            "pool": 1_000,
            "start": 10,
            "budget": 120,
            "one_against_rest": True,
        } | changes
        return self.run(corpora.r10(self.data), entries, **protocol)

    def plot(self, file: str, panels: Mapping[str, Results], names: Sequence[str]) -> None:
        figure = Figure((max(6, 2.5 * len(panels), 2 * len(names)), 3), dpi=90, layout="constrained")
        for axes, (title, results) in zip(
            figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
        ):
            curves = {name: results.curves(name) for name in names}
            plots.learning_curves(axes, results.labels, curves, {names[0]: results.full(names[0]).mean()})
            axes.set_title(f"{title} ({MEASURES[results.measure]})", size=10)
        figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=6, frameon=False)
        figure.savefig(self.out / f"papers-{file}.png")


def entries_of(strategies: Mapping[str, Any], learner: Any, features: Any) -> dict[str, Entry]:
    return {name: Entry.of(strategy, learner, features) for name, strategy in strategies.items()}


def table(title: str, header: Sequence[str], rows: Mapping[str, Iterable[object]]) -> None:
    lines = [["", *header], ["---"] * (len(header) + 1), *([name, *cells] for name, cells in rows.items())]
    print(f"\n{title}\n", *(f"| {' | '.join(map(str, line))} |" for line in lines), sep="\n", flush=True)


def mean(samples: Floats) -> Estimate:
    return Estimate(samples.mean(), float(margin(samples)))


def mean_deficiency(problems: Sequence[Results], name: str, less: str | None = None) -> Estimate:
    """Over the problems; with `less`, the paired difference from that entry's."""

    def of(entry: str, kept: Ids) -> float:
        each = [
            deficiency(r.curves(entry)[kept], r.curves(r.baseline(entry))[kept], r.full(entry)[kept])
            for r in problems
        ]
        return float(np.mean(each))

    return jackknife(lambda kept: of(name, kept) - (of(less, kept) if less else 0), problems[0].trials)


def columns(news: Mapping[str, Results], r10: Results) -> dict[str, list[Results]]:
    return {**{name: [results] for name, results in news.items()}, "20NG-4": [*news.values()], "R10": [r10]}


def deficiencies(problems: Mapping[str, list[Results]], names: Iterable[str]) -> None:
    rows = {name: [f"{mean_deficiency(each, name):.2f}" for each in problems.values()] for name in names}
    table("Deficiency", list(problems), rows)


def differences(problems: Mapping[str, list[Results]], pairs: Iterable[tuple[str, str]]) -> None:
    rows = {
        f"{name} − {other}": [f"{mean_deficiency(each, name, other):+.2f}" for each in problems.values()]
        for name, other in pairs
    }
    table("Paired differences in deficiency", list(problems), rows)


def queries_to_reach(results: Results, name: str, goal: str, measure: str | None = None) -> str:
    """Until the mean curve matches `goal`'s score on the whole pool; in brackets, the trials' range."""

    def queries(curves: Floats, full: Floats) -> float:
        return (labels_to_reach(results.labels, curves, full.mean()) or np.inf) - results.labels[0]

    curves, full = results.curves(name, measure), results.full(goal, measure)
    each = [queries(curve[None], score) for curve, score in zip(curves, full, strict=True)]
    return f"{queries(curves, full):.0f} ({min(each):.0f} to {max(each):.0f})".replace("inf", "never")


def accuracies(news: Mapping[str, Results]) -> None:
    curves = {name: np.mean([r.curves(name) for r in news.values()], axis=0) for name in news["AR"].runs}
    rows = {
        name: [f"{mean(each.mean(axis=1)):.3f}", f"{mean(each[:, -1]):.3f}"] for name, each in curves.items()
    }
    table("Accuracy on 20NG-4", ["over the first 100 queries", "after 100"], rows)
