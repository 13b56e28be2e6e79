"""Labelled corpora with their embeddings, and default sessions on them."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from querist.engine.methods import resolve
from querist.engine.pipeline import describe_classes
from querist.engine.state import RoundState
from querist.features.arrays import Floats, Ids, Mask
from querist.features.encoder import load_encoder
from querist.features.encoder_choice import choose_encoders
from querist.features.transform import Inputs
from querist.lab.prepare import prepare
from querist.lab.session import rounds
from querist.sessions.settings import SessionSettings


@dataclass(frozen=True)
class Task:
    inputs: Inputs
    classes: list[str]
    targets: Mask
    pool: Ids
    test: Ids
    multi_label: bool = False

    @classmethod
    def of(cls, rows: Sequence[dict[str, Any]], cache: Path, classes: list[str] | None = None) -> Self:
        """With the default encoders. Each one's embeddings are kept in a file named after `cache`."""
        texts, embeddings = [row["text"] for row in rows], {}
        pool = [row["text"] for row in rows if row["split"] != "test"] or texts
        for encoder in choose_encoders(pool, len(pool)):
            if not (file := cache_file(cache, encoder)).exists():
                np.save(file, load_encoder(encoder).encode(texts))
            embeddings[encoder] = np.load(file)
        labels = [row["labels"] if "labels" in row else [row["label"]] for row in rows]
        classes = classes or sorted({name for names in labels for name in names})
        targets = np.array([[name in names for name in classes] for names in labels])
        test = np.array([row["split"] == "test" for row in rows])
        parts = np.flatnonzero(~test), np.flatnonzero(test)
        return cls(Inputs(texts, embeddings), classes, targets, *parts, "labels" in rows[0])

    @property
    def batch(self) -> int:
        return 20 if len(self.classes) >= 10 else 5

    @property
    def labels(self) -> list[int]:
        """The numbers of labels at which a learning curve is read."""
        if len(self.classes) >= 10:
            return [20, 40, 60, 100, 140, 200, 300, 400, 600, 800]
        return [5, 10, 15, 20, 30, 50, 75, 100, 150, 200, 300, 400]

    @property
    def numbered(self) -> list[str]:
        return [f"class {number}" for number in range(len(self.classes))]


def cache_file(cache: Path, encoder: str) -> Path:
    return cache.with_suffix(f".{zlib.crc32(encoder.encode()):08x}.npy")


class Sessions:
    """Sessions on one task. They share its features, which are fitted once."""

    def __init__(self, task: Task, features: str = "auto") -> None:
        self.task, self.truth = task, task.targets[task.pool]
        self.settings = SessionSettings(classes=task.classes, multi_label=task.multi_label, features=features)
        self.featurizer = resolve(self.settings).featurizer
        self.prepared = prepare(self.settings, self.featurizer, task.inputs.take(task.pool))
        self.test = self.prepared.space.transform(task.inputs.take(task.test))

    def run(self, seed: int, budget: int, **options: Any) -> Iterator[RoundState]:
        """The state after each batch, starting from no labels."""
        settings = SessionSettings.model_validate(self.settings.model_dump() | {"seed": seed} | options)
        names = describe_classes(settings, self.prepared.space)
        state = RoundState.begin(settings, resolve(settings), self.prepared.table, names, len(self.truth))
        return (state for _ in rounds(state, self.truth, budget, self.task.batch))

    def at(self, seed: int, labels: list[int], **options: Any) -> Iterator[RoundState]:
        return (state for state in self.run(seed, labels[-1], **options) if len(state.label_log) in labels)

    def accuracy(self, state: RoundState) -> float:
        predicted = state.fit.model.scores(self.test).argmax(axis=1)
        return float(self.task.targets[self.task.test, predicted].mean())

    def curve(self, seeds: int, labels: list[int], **options: Any) -> Floats:
        runs = [list(map(self.accuracy, self.at(seed, labels, **options))) for seed in range(seeds)]
        return np.asarray(np.mean(runs, axis=0))


def thinned(task: Task, positive: str, share: float = 0.01) -> Task:
    """One class against the rest, with most of its documents taken out of the pool."""
    is_positive = task.targets[:, task.classes.index(positive)]
    negatives, positives = task.pool[~is_positive[task.pool]], task.pool[is_positive[task.pool]]
    pool = np.sort(np.append(negatives, positives[: round(len(negatives) * share / (1 - share))]))
    targets = np.column_stack([~is_positive, is_positive])
    return replace(task, classes=["other", positive], targets=targets, pool=pool, test=task.test[:0])
