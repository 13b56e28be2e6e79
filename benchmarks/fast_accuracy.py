"""What `fast` costs in accuracy on test documents, and the share that it passes on to the encoders.

python benchmarks/fast_accuracy.py DATA
"""

import argparse
import gzip
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import orjson

from label_saving.tasks import Sessions, Task, cache_file
from querist.engine.fast.fitting import fit_copy
from querist.engine.fast.sample import TermSample
from querist.engine.methods import resolve
from querist.engine.state import RoundState
from querist.features.encoder import load_encoder
from querist.features.encoder_choice import choose_encoders
from querist.features.transform import Inputs, fit_sample
from querist.lab.session import rounds

CACHE = Path.home() / ".cache/querist/benchmarks"
TASKS = "imdb", "agnews", "20ng", "r8", "banking77", "mr"
BULK = 100_000  # the reviews are read as far as those of a pool of this size


def read(path: Path) -> Iterator[dict]:
    with gzip.open(path) as lines:
        yield from map(orjson.loads, lines)


def reviews(data: Path, count: int) -> Task:
    """The first labelled IMDb reviews, of which the last quarter are the test set."""
    rows = list(islice((each for each in read(data / "raw/imdb_100k.jsonl.gz") if each["label"]), count))
    texts, embeddings = [each["text"] for each in rows], {}
    for encoder in choose_encoders(texts, BULK):
        if not (file := cache_file(CACHE / f"imdb-{count}", encoder)).exists():
            np.save(file, load_encoder(encoder).encode(texts))
        embeddings[encoder] = np.load(file)
    classes = sorted({each["label"] for each in rows})
    targets = np.array([[each["label"] == name for name in classes] for each in rows])
    return Task(Inputs(texts, embeddings), classes, targets, *np.split(np.arange(count), [count * 3 // 4]))


def task_named(name: str, data: Path, count: int) -> Task:
    if name == "imdb":
        return reviews(data, count)
    return Task.of(list(read(next(data.glob(f"*/{name}.jsonl.gz")))), CACHE / name)


def labelled(sessions: Sessions, seed: int, labels: int) -> RoundState:
    settings, prepared = sessions.settings.model_copy(update={"seed": seed}), sessions.prepared
    state = RoundState.begin(settings, resolve(settings), prepared.table, prepared.names, len(sessions.truth))
    for _ in rounds(state, sessions.truth, labels, max(labels // 10, 1)):
        pass
    return state


def term_sample(sessions: Sessions) -> TermSample:
    pool = sessions.task.inputs.take(sessions.task.pool)
    rows = fit_sample(sessions.settings.seed, len(pool.texts), sessions.featurizer.sample)
    return TermSample(sessions.prepared.space, lambda rows, _: (rows, pool.take(rows)), rows)


def measure(sessions: Sessions, sample: TermSample, state: RoundState) -> list[float]:
    """Shares: expected to reach the full model, that reach the first encoder, that reach the full model.

    Then the accuracy without and with `fast`.
    """
    task, fitted, full = sessions.task, fit_copy(state, state.fit, sample), state.fit.proba(sessions.test)
    test, proba, shares, embedded = task.inputs.take(task.test), full, [1.0] * 3, []
    if fitted:
        reading = fitted.copy.read(test.texts, lambda places, _: embedded.extend(places) or test.take(places))
        proba, last = np.where(reading.doubtful[:, None], full, reading.proba), reading.doubtful.mean()
        shares = [fitted.copy.share, max(len(embedded) / len(full), last), last]
    return [*shares, *(task.targets[task.test, each.argmax(axis=1)].mean() for each in (full, proba))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tasks", nargs="+", default=TASKS)
    parser.add_argument("--labels", type=int, nargs="+", default=[400])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--reviews", type=int, default=3_000)
    options = parser.parse_args()
    CACHE.mkdir(parents=True, exist_ok=True)
    print("| Task | Pool | Labels | Expected | First encoder | Full model | Accuracy | Fast | Worst loss |")
    print("|---" * 9 + "|")
    for name in options.tasks:
        sessions = Sessions(task_named(name, options.data, options.reviews))
        sample = term_sample(sessions)
        for labels in options.labels:
            states = (labelled(sessions, seed, labels) for seed in range(options.seeds))
            runs = np.array([measure(sessions, sample, state) for state in states])
            (*shares, full, fast), worst = runs.mean(axis=0), (runs[:, -2] - runs[:, -1]).max()
            cells = *(f"{each:.0%}" for each in shares), f"{full:.1%}", f"{fast:.1%}", f"{100 * worst:.2f}"
            print(f"| {name} | {len(sessions.truth):,} | {labels} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
