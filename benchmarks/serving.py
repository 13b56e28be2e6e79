"""How well the precision target and novelty hold, and how fast `predict` is. See docs/serving.md.

python benchmarks/serving.py DATA [--part precision|novelty|speed] [--task NAME] [--embeddings DIR]
`speed` starts a service, and needs an otherwise idle machine.
"""

import argparse
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path
from threading import Event

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as in the workers
sys.path.append(str(Path(__file__).parents[1] / "tests"))

import numpy as np
from platformdirs import user_cache_path

from harness import Service
from label_saving.tasks import Sessions, Task
from querist.engine.pipeline import as_inputs
from querist.engine.serving import KnownDocuments, reference_rows, served_model
from querist.features.arrays import NO_IDS
from querist.features.encoder_choice import choose_encoders
from querist.quality.predictions.acceptance import log_odds
from querist.quality.predictions.novelty import Novelty
from replication.corpora import records
from timing.rig import Rig, duration, row, spread, timed

TASKS = "agnews", "trec6", "banking77", "20ng", "r8", "sms_spam", "mr"
MANY_TOPICS = "agnews", "20ng", "banking77"
LABELS = 100, 600
TARGETS = 0.9, 0.95, 0.99
TOLERANCE = 0.01


def load(options, name):
    return Task.of(records(options.data / "tasks", name), options.embeddings / f"{name}.npy")


def precision(options):
    """On the test split. A run that accepts nothing keeps its promise, and has a share of zero."""
    found = {name: _precision_runs(load(options, name), options.seeds) for name in options.task or TASKS}
    row("Labels", "Target", "Task", "Precision", "Runs that meet it", "Accepted", "Best possible", "Ratio")
    for labels in LABELS:
        for target in TARGETS:
            tables = {name: np.array(runs[labels, target]) for name, runs in found.items()}
            for name, table in [*tables.items(), ("all", np.concatenate(list(tables.values())))]:
                right, accepted, best = table.T
                met = right >= (target - TOLERANCE) * accepted
                cells = (
                    right.sum() / accepted.sum() if accepted.any() else np.nan,
                    accepted.mean(),
                    best.mean(),
                )
                shown = [f"{100 * value:.1f}" for value in cells]
                ratio = accepted.sum() / best.sum() if best.any() else np.nan
                row(labels, target, name, shown[0], f"{met.sum()} of {len(met)}", *shown[1:], f"{ratio:.2f}")


def _precision_runs(task, seeds):
    """By labels and target, each run's shares of the test split: accepted and right; accepted; at best."""
    sessions, pool, test = Sessions(task), task.inputs.take(task.pool), task.inputs.take(task.test)
    sample = reference_rows(0, len(task.pool), NO_IDS)
    known = KnownDocuments(sessions.prepared.space, lambda rows: (rows, pool.take(rows)), sample)
    runs = {(labels, target): [] for labels in LABELS for target in TARGETS}
    for seed in range(seeds):
        for labels, state in zip(LABELS, sessions.at(seed, list(LABELS)), strict=True):
            classifier = served_model(state, state.fit, state.settings, known).classifier
            for target in TARGETS:
                proba, flags = classifier.classify(test, sessions.test, target)
                right, accepted = task.targets[task.test, proba.argmax(axis=1)], flags["accepted"]
                best = _best_share(right[np.argsort(-log_odds(proba, False))], target)
                runs[labels, target].append(((right & accepted).mean(), accepted.mean(), best))
    return runs


def _best_share(right, target):
    """What a threshold chosen on the test labels would accept. `right` is in order of confidence."""
    counts = np.arange(1, len(right) + 1)
    return counts[np.cumsum(right) >= target * counts].max(initial=0) / len(right)


def novelty(options):
    """Each third of the classes is left out of the pool in turn. Labels play no part."""
    row("Task", "Texts of a new class flagged", "Least and most", "False alarms", "Most")
    for name in options.task or MANY_TOPICS:
        task, flagged, alarms = load(options, name), [], []
        classes = np.random.default_rng(0).permutation(len(task.classes))
        for left_out in np.array_split(classes, len(classes) if len(classes) < 6 else 3):
            new = task.targets[:, left_out].any(axis=1)
            pool = task.pool[~new[task.pool]]
            detector = Novelty.fit(task.inputs.take(pool[reference_rows(0, len(pool), NO_IDS)]))
            novel = detector.is_novel(task.inputs.take(task.test), None)
            flagged.append(100 * novel[new[task.test]].mean())
            alarms.append(100 * novel[~new[task.test]].mean())
        extremes = f"{min(flagged):.0f} to {max(flagged):.0f}"
        row(name, f"{np.mean(flagged):.1f}", extremes, f"{np.mean(alarms):.1f}", f"{max(alarms):.1f}")


def speed(options):
    """Through HTTP on Banking77's short texts, while someone gives five labels a second."""
    with tempfile.TemporaryDirectory() as scratch, Service(Path(scratch, "data"), workers=2) as service:
        rig, documents = (
            Rig(service, options.data, Path(scratch)),
            records(options.data / "tasks", "banking77"),
        )
        pool = [each for each in documents if each["split"] != "test"][: options.pool]
        texts = [each["text"] for each in documents if each["split"] == "test"][: options.pool // 4]
        session, short = rig.session("serving", pool, labels=600), cycle(texts)
        row("First prediction", duration(timed(lambda: rig.post(session, "predict", texts=texts[:1]))[0]))
        row("Saving a version", spread(timed(lambda: rig.post(session, "models", name="timed"), 3)))
        row("Its file", f"{rig.client.session(session).models()[0].bytes / 1e6:.1f} MB")
        encoders = choose_encoders([each["text"] for each in pool], len(pool))
        as_inputs(texts[:10], None, encoders)
        bare = timed(lambda: dict(as_inputs(texts, None, encoders).embeddings))[0]
        row("The encoders alone, a text", f"{1000 * bare / len(texts):.1f} ms")

        annotator, done = Rig(service, options.data, Path(scratch)), Event()  # with its own connection
        annotator.truth = rig.truth
        with ThreadPoolExecutor() as threads:
            labelling = threads.submit(_keep_labelling, annotator, session, done)
            try:
                for request in {}, {"precision": 0.95}, {"model": 1, "precision": 0.95}:

                    def predict(texts, request=request):
                        rig.post(session, "predict", texts=texts, **request)

                    one = timed(lambda: predict([next(short)]), 300)
                    share = bare / timed(lambda: predict(texts))[0]
                    row(f"`{request}`", spread(one), f"{share:.0%} of the encoders' rate in a batch")
            finally:
                done.set()
            row("Labels given meanwhile", labelling.result())


def _keep_labelling(rig, session, done):
    labels = 0
    while not done.is_set():
        labels += rig.answer(session, rig.ask(session))
        time.sleep(0.2)
    return labels


def main():
    parts = {part.__name__: part for part in (precision, novelty, speed)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--part", choices=parts, action="append")
    parser.add_argument("--task", choices=TASKS, action="append")
    parser.add_argument("--embeddings", type=Path, default=user_cache_path("querist") / "benchmarks")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--pool", type=int, default=8000, help="documents, for `speed`")
    options = parser.parse_args()
    options.embeddings.mkdir(parents=True, exist_ok=True)
    for part in options.part or parts:
        parts[part](options)


if __name__ == "__main__":
    main()
