"""How many labels the defaults save, with audits counted. docs/auto.md has the results.

python benchmarks/saving.py DATA PEER_CURVES.json... [--part saving] [--embeddings DIR] [--curves OUT.json]
benchmarks/peer_curves.py makes such a file, for DATA/unseen or DATA/tasks. Each file gets tables of its own.
The part `german` needs the `peers` dependency group.
"""

import argparse
import gzip
import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
from platformdirs import user_cache_path
from sklearn.metrics import f1_score
from threadpoolctl import threadpool_limits

from label_saving.measures import calibration_error, saving
from label_saving.peer import scikit_activeml_curve
from label_saving.tasks import Sessions, Task, thinned
from querist.features.arrays import Floats
from querist.features.encoder import load_encoder
from querist.features.encoder_spec import PASSAGE, POOLED, EncoderSpec
from querist.learners.model import decide

RARE = {
    "agnews": ["Business", "Sci/Tech", "Sports", "World"],
    "trec6": ["HUM", "LOC", "NUM"],
    "r8": ["acq", "crude"],
    "20ng": ["rec.autos", "sci.med"],
    "sms_spam": ["spam"],
    "mr": ["negative", "positive"],
}


@dataclass(frozen=True, eq=False)
class Benchmark:
    data: Path
    peers: dict[str, Any]
    embeddings: Path
    seeds: int
    curves: dict[str, list[float]]  # takes each task's learning curve

    def saving(self) -> None:
        """The saving, by what the class names say, and calibration on the pool at 400 labels."""
        row("Class names", [*self.peers, "mean"])
        curves = {name: self._curve(name) for name in self.peers}
        self.curves.update({name: curve.tolist() for name, curve in curves.items()})
        self._savings("As in the file", curves.values())
        self._savings("Numbered", (self._curve(n, classes=self._task(n).numbered) for n in self.peers))
        wrong = {name: np.roll(self._task(name).classes, 1).tolist() for name in self.peers}
        self._savings("Each given to another class", (self._curve(n, classes=wrong[n]) for n in wrong))
        errors = [self._calibration(name) for name in self.peers]
        row("Calibration error", [f"{error:.3f}" for error in [*errors, np.mean(errors)]])

    def strategies(self) -> None:
        """Accuracy at 200 labels of the thesis's strategies, each named alone."""
        row("Strategy", [*self.peers, "mean"])
        for strategy in "auto", "ers-us", "ers-fpl", "uncertainty", "random":
            curves = (self._sessions(name).curve(self.seeds, [200], strategy=strategy) for name in self.peers)
            scores = np.concatenate(list(curves))
            row(f"`{strategy}`", [f"{100 * score:.1f}" for score in [*scores, scores.mean()]])

    def queries(self) -> None:
        """The saving with random queries, and with the default ones but no audits."""
        row("Queries", [*self.peers, "mean"])
        self._savings("Random", (self._curve(name, strategy="random") for name in self.peers))
        self._savings("Without audits", (self._curve(name, audit_share=0) for name in self.peers))

    def rare(self) -> None:
        """Positives among the first 100 queries of a pool that has 1%; random finds one."""
        row("Positive class", ["in the pool", "found", "found without names"])
        for name, positives in RARE.items():
            for positive in positives:
                sessions = Sessions(thinned(self._task(name), positive))
                found = [
                    np.mean([
                        state.fit.training.targets[:, 1].sum()
                        for seed in range(self.seeds)
                        for state in sessions.at(seed, [100], classes=classes)
                    ])
                    for classes in (sessions.task.classes, sessions.task.numbered)
                ]  # fmt: skip
                row(f"{name}: {positive}", [sessions.truth[:, 1].sum(), *(f"{each:.1f}" for each in found)])

    def multi_label(self) -> None:
        """Macro F1 on Reuters' ten commonest topics, against random queries to the same learner."""
        rows = self._rows("raw/reuters")
        topics = [name for name, _ in Counter(t for each in rows for t in each["labels"]).most_common(10)]
        sessions = Sessions(Task.of(rows, self.embeddings / "reuters.npy", topics))
        truth, labels = sessions.task.targets[sessions.task.test], sessions.task.labels
        row("Labels", labels)
        curves = {}
        for strategy in "random", "auto":
            scores = [
                f1_score(truth, decide(state.fit.proba(sessions.test), True), average="macro")
                for seed in range(self.seeds)
                for state in sessions.at(seed, labels, strategy=strategy)
            ]
            curves[strategy] = np.reshape(scores, (self.seeds, -1)).mean(axis=0)
            row(strategy, [f"{score:.3f}" for score in curves[strategy]])
        print(f"Saving: {saving(labels, curves['random'], curves['auto']):.1f}x")

    def german(self) -> None:
        """Accuracy on German news, three documents in ten set aside, against scikit-activeml."""
        task = Task.of(self._rows("raw/gnad_de"), self.embeddings / "gnad_de.npy")
        task = replace(task, pool=task.test[task.test % 10 >= 3], test=task.test[task.test % 10 < 3])
        ((name, embeddings),) = task.inputs.embeddings.items()
        spec = EncoderSpec.parse(name)
        start = load_encoder(str(replace(spec, tokens=PASSAGE, views=(POOLED,)))).encode(task.inputs.texts)
        peers = [
            np.mean(
                [scikit_activeml_curve(task, vectors, strategy, seed) for seed in range(self.seeds)], axis=0
            )
            for vectors in (start, spec.split(embeddings)[POOLED])  # of a text's start, and of all of it
            for strategy in ("margin", "badge")
        ]
        sessions = Sessions(task)
        row("Labels", [*task.labels, "saving"])
        row("The peer, at its best", [f"{score:.3f}" for score in np.max(peers, axis=0)])
        row("The same, on the start alone", [f"{score:.3f}" for score in np.max(peers[:2], axis=0)])
        for title, classes in {"auto": task.classes, "Without names": task.numbered}.items():
            curve = sessions.curve(self.seeds, task.labels, classes=classes)
            savings = (
                f"{saving(task.labels, np.max(some, axis=0), curve):.1f}x" for some in (peers, peers[:2])
            )
            row(title, [*(f"{score:.3f}" for score in curve), *savings])

    def _rows(self, name: str) -> list[dict[str, Any]]:
        with gzip.open(self.data / f"{name}.jsonl.gz") as lines:
            return list(map(json.loads, lines))

    @cache  # noqa: B019
    def _task(self, name: str) -> Task:
        folder = "unseen" if (self.data / "unseen" / f"{name}.jsonl.gz").exists() else "tasks"
        return Task.of(self._rows(f"{folder}/{name}"), self.embeddings / f"{name}.npy")

    @cache  # noqa: B019
    def _sessions(self, name: str) -> Sessions:
        return Sessions(self._task(name))

    def _curve(self, name: str, **settings: Any) -> Floats:
        return self._sessions(name).curve(self.seeds, self.peers[name]["labels"], **settings)

    def _calibration(self, name: str) -> float:
        sessions = self._sessions(name)
        studies = (state for seed in range(self.seeds) for state in sessions.at(seed, [400]))
        errors = [calibration_error(each.fit.proba(each.table.whole), sessions.truth) for each in studies]
        return float(np.mean(errors))

    def _savings(self, title: str, curves: Iterable[Floats]) -> None:
        savings = [
            saving(peer["labels"], np.max(list(peer["accuracy"].values()), axis=0), curve)
            for peer, curve in zip(self.peers.values(), curves, strict=True)
        ]
        row(title, [f"{each:.1f}x" for each in [*savings, geometric_mean(savings)]])


def row(title: str, cells: Iterable[object]) -> None:
    print("|", " | ".join([title, *map(str, cells)]), "|", flush=True)


def main() -> None:
    by_peers = "saving", "queries", "strategies"  # run on each file's tasks
    parts = *by_peers, "rare", "multi_label", "german"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder with unseen/, tasks/ and raw/")
    parser.add_argument("peers", type=Path, nargs="+", help="files from peer_curves.py")
    parser.add_argument("--part", action="append", choices=parts, help="default: all")
    parser.add_argument("--embeddings", type=Path, default=user_cache_path("querist") / "benchmarks")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--curves", type=Path, help="file for our learning curves")
    options = parser.parse_args()
    options.embeddings.mkdir(parents=True, exist_ok=True)
    curves: dict[str, list[float]] = {}
    benchmarks = [
        Benchmark(options.data, json.loads(file.read_text()), options.embeddings, options.seeds, curves)
        for file in options.peers
    ]
    with threadpool_limits(1):
        for part in options.part or parts:
            for benchmark in benchmarks if part in by_peers else benchmarks[-1:]:
                print(f"\n{getattr(benchmark, part).__doc__}\n")
                getattr(benchmark, part)()
    if options.curves:
        options.curves.write_text(json.dumps(curves))


if __name__ == "__main__":
    main()
