"""Groups and changes of class, on the first 3,000 pool documents of each task.

python benchmarks/groups.py DATA/tasks [groups bertopic start split added speed]
"""

import argparse
import gzip
import json
import subprocess
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path
from time import perf_counter, process_time

import numpy as np
from platformdirs import user_cache_path
from sklearn.metrics import adjusted_mutual_info_score

from label_saving.tasks import Sessions, Task
from querist.engine.definition import Definition
from querist.engine.pipeline import describe_classes
from querist.engine.round import run_round
from querist.engine.state import RoundState
from querist.features.arrays import Ids, generator
from querist.features.table import FeatureTable
from querist.groups.clustering import SAMPLE, cluster
from querist.groups.terms import telling_terms
from querist.quality.assess import assess
from querist.quality.evidence.changes import doubts, to_ask_again
from querist.sessions.settings import Class, SessionSettings
from querist.sessions.votes import EventKind
from querist.store.records import Entry

NAMES = "agnews", "banking77", "20ng", "r8"
DOCUMENTS = 3_000
# BERTopic with its defaults. It runs in a process of its own, so it may be installed elsewhere.
BERTOPIC = """
import json, sys
import numpy as np
from bertopic import BERTopic
for line in sys.stdin:
    texts, vectors = json.loads(line)
    model, vectors = BERTopic(), np.array(vectors, np.float32)
    topics, _ = model.fit_transform(texts, vectors)
    if -1 in topics:
        topics = model.reduce_outliers(texts, topics, strategy="embeddings", embeddings=vectors)
    print(json.dumps(list(map(int, topics))))
"""


class Run:
    """A session whose classes can change, with an annotator who knows the truth."""

    def __init__(self, sessions: Sessions, called: list[str], seed: int) -> None:
        """`called` has the session's name for each true class."""
        self.sessions, self.called, self.entries = sessions, called, list[Entry]()
        self.truth = sessions.truth.argmax(axis=1)
        self.define(Definition.new(SessionSettings(classes=list(dict.fromkeys(called)), seed=seed)))

    def define(self, definition: Definition) -> None:
        self.definition, settings, prepared = definition, definition.settings, self.sessions.prepared
        names = describe_classes(settings, prepared.space)
        self.state = RoundState.begin(settings, definition.recipe, prepared.table, names, len(self.truth))
        self.state.added_at = definition.added_at
        self.state.label_log.extend(entry.event(definition) for entry in self.entries)

    def log(self, kind: EventKind, rows: Ids, classes: Ids, reasons: list[str] | None = None) -> None:
        step, keys = len(self.entries), [self.definition.encode(self.called[each]) for each in classes]
        answers = zip(rows.tolist(), keys, reasons or [""] * len(rows), strict=True)
        self.entries += (Entry(step, row, "ann", kind, key, reason, 0, "") for row, key, reason in answers)
        self.state.label_log.extend(entry.event(self.definition) for entry in self.entries[step:])

    def ask(self, count: int) -> None:
        for start in range(0, count, 10):
            ranking = run_round(self.state, min(10, count - start))
            self.log("label", ranking.rows, self.truth[ranking.rows], ranking.reasons)

    def accuracy(self) -> float:
        task, said = self.sessions.task, self.state.fit.model.scores(self.sessions.test).argmax(axis=1)
        right = np.array(self.called)[task.targets[task.test].argmax(axis=1)]
        return float((np.array(self.definition.settings.class_names)[said] == right).mean())


class Benchmark:
    def __init__(self, data: Path, embeddings: Path, seeds: int, python: str) -> None:
        self._data, self._embeddings, self._seeds, self._python = data, embeddings, range(seeds), python

    def groups(self) -> None:
        """Adjusted mutual information with the true classes."""
        self._agreement("Querist", [self._groups(name) for name in NAMES])

    def bertopic(self) -> None:
        """On the MiniLM vectors, with its outliers moved to the nearest group."""
        pools = [(task := self._sessions(name).task).inputs.take(task.pool) for name in NAMES]
        lines = [json.dumps([each.texts, each.pooled([*each.embeddings][:1]).tolist()]) for each in pools]
        done = subprocess.run(
            [self._python, "-c", BERTOPIC],
            input="\n".join(lines),
            text=True,
            stdout=subprocess.PIPE,
            check=True,
        )
        self._agreement("BERTopic", [np.array(json.loads(line)) for line in done.stdout.splitlines()])

    def start(self) -> None:
        """Test accuracy at 0 and 50 labels, without and with groups, each named by its majority."""
        for name in NAMES:
            sessions = self._sessions(name)
            task, truth = sessions.task, sessions.truth.argmax(axis=1)
            picked, more = self._groups(name), self._groups(name, 2 * len(task.classes))
            starts = {
                "names alone": (task.classes, None),
                "with the groups picked": (task.classes, picked),
                "with two groups a class": (task.classes, more),
                "numbered classes alone": (task.numbered, None),
                "numbered, two groups a class": (task.numbered, more),
            }
            for title, (classes, groups) in starts.items():
                curves = []
                for run in (Run(sessions, classes, seed) for seed in self._seeds):
                    if groups is not None:
                        majority = [np.bincount(truth[groups == each]).argmax() for each in np.unique(groups)]
                        run.log("weak", np.arange(len(groups)), np.array(majority)[groups])
                    curves.append([run.ask(count) or run.accuracy() for count in (0, 50)])
                print(f"{name}, {title}: {np.mean(curves, axis=0).round(3)}")

    def split(self) -> None:
        """The two largest classes are one for 100 labels. Then test accuracy, against 100 labels of both."""
        for name in NAMES:
            sessions, scores = self._sessions(name), []
            classes = sessions.task.classes
            parts = [classes[each] for each in np.argsort(-sessions.truth.sum(axis=0))[:2]]
            whole = " or ".join(parts)
            for seed in self._seeds:
                run = Run(sessions, [whole if each in parts else each for each in classes], seed)
                run.ask(100)
                run.called = classes
                run.define(run.definition.changed({}, {}, {}, {whole: [Class(name=each) for each in parts]}))
                meanwhile = run.accuracy()
                run.ask(again := int(to_ask_again(run.state.label_log.standings.now(DOCUMENTS)).sum()))
                (right := Run(sessions, classes, seed)).ask(100)
                scores.append([again, meanwhile, run.accuracy(), right.accuracy()])
            again, meanwhile, after, right = np.mean(scores, axis=0)
            print(f"{name}: {meanwhile:.3f}, then {after:.3f} after {again:.0f} answers, against {right:.3f}")

    def added(self) -> None:
        """A class goes under the largest for 200 labels, is added, and its part of Review is answered."""
        for name in NAMES:
            sessions, scores = self._sessions(name), []
            classes, by_size = sessions.task.classes, np.argsort(-sessions.truth.sum(axis=0))
            for seed in self._seeds:
                new = by_size[1 + seed % 3]
                run = Run(
                    sessions,
                    [classes[by_size[0]] if each == classes[new] else each for each in classes],
                    seed,
                )
                run.ask(200)
                stale = np.intersect1d(run.state.label_log.at(200)[0], np.flatnonzero(run.truth == new))
                run.called = classes
                run.define(run.definition.changed({"classes": classes}, {}, {}, seq=200))
                state, log = run.state, run.state.label_log
                while len(listed := doubts(state, len(log), log.standings.now(DOCUMENTS)).listed[:5]):
                    run.log("label", listed, run.truth[listed])
                figures, share = assess(state, len(log)).classes[-1], np.mean(run.truth == new)
                assert figures.intervals
                covered = figures.intervals.prevalence.low <= share <= figures.intervals.prevalence.high
                scores.append([len(stale), figures.labels, len(log) - 200, covered])
            stale, found, answers, covered = np.sum(scores, axis=0)
            print(f"{name}: {answers} answers mend {found} of {stale} labels; {covered} intervals are right")

    def speed(self) -> None:
        """Groups and their terms for 100,000 rows of features: copies of 20ng's, each slightly moved."""
        sessions, rng = self._sessions("20ng"), generator(0, "speed")
        copied, rows = rng.integers(DOCUMENTS, size=100_000), np.arange(100_000)
        features = sessions.prepared.table.take(copied)
        noise = rng.integers(-3, 4, features.codes.shape, np.int8)
        table = FeatureTable(features[:0])
        table.add(rows, replace(features, codes=features.codes.clip(-124, 124) + noise))
        texts, started = (
            sessions.task.inputs.take(sessions.task.pool[copied[:SAMPLE]]).texts,
            (perf_counter(), process_time()),
        )
        groups = cluster(table, rows, None, rng).groups
        telling_terms(texts, groups[:SAMPLE], groups.max() + 1)
        print(f"100,000 rows: {perf_counter() - started[0]:.1f} s, CPU {process_time() - started[1]:.1f} s")

    def _agreement(self, title: str, found: list[Ids]) -> None:
        truths = (self._sessions(name).truth.argmax(axis=1) for name in NAMES)
        scores = [adjusted_mutual_info_score(*pair) for pair in zip(truths, found, strict=True)]
        cells = (
            f"{name} {score:.3f} ({len(set(each))})"
            for name, score, each in zip(NAMES, scores, found, strict=True)
        )
        print(f"{title}: {', '.join(cells)}; mean {np.mean(scores):.3f}")

    def _groups(self, name: str, count: int | None = None) -> Ids:
        table = self._sessions(name).prepared.table
        return cluster(table, table.rows, count, generator(0, "groups")).groups

    @cache  # noqa: B019
    def _sessions(self, name: str) -> Sessions:
        with gzip.open(self._data / f"{name}.jsonl.gz") as lines:
            task = Task.of(list(map(json.loads, lines)), self._embeddings / name)
        return Sessions(replace(task, pool=task.pool[:DOCUMENTS]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=["groups", "start", "split", "added", "speed"])
    parser.add_argument("--embeddings", type=Path, default=user_cache_path("querist") / "benchmarks")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--python", default=sys.executable, help="The interpreter that has BERTopic")
    options = parser.parse_args()
    benchmark = Benchmark(options.data, options.embeddings, options.seeds, options.python)
    for part in options.parts:
        print(f"\n{getattr(benchmark, part).__doc__}", flush=True)
        getattr(benchmark, part)()


if __name__ == "__main__":
    main()
