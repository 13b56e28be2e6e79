"""Times labelling in bulk on the real service, with and without `fast`.

python benchmarks/bulk.py DATA reviews|news [--peer PYTHON]    rates through each interface
python benchmarks/bulk.py DATA sentences [--by sentiment]      from the upload of a million to their table

The pool's embeddings for the rates come from the cache of fast_accuracy.py; the timed texts are new.
PYTHON has sentence-transformers. Times by the clock need an otherwise idle machine.
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
sys.path.append(str(Path(__file__).parents[1] / "tests"))

import numpy as np
import orjson
import psutil

from fast_accuracy import read, task_named
from harness import Service, eventually
from querist import load_model
from querist.features.encoder_spec import PASSAGE
from querist.store.layout import Keys
from querist.store.records import embedding_field
from timing.rig import Rig, row, split_sentences, spread

LABELS = 400
SOURCES = "imdb_100k", "20ng", "reuters", "goemotions"


def processor_seconds():
    """Of this process, the commands that it has run, and the service."""
    own = psutil.Process()
    return sum(own.cpu_times()[:4]) + sum(sum(each.cpu_times()[:2]) for each in own.children(recursive=True))


def cost(action):
    """Seconds by the clock and on the processors, and the result."""
    started, used = time.perf_counter(), processor_seconds()
    result = action()
    return time.perf_counter() - started, processor_seconds() - used, result


def share_right(labels, documents):
    return np.mean([label == each["label"] for label, each in zip(labels, documents, strict=True)])


def labels_in(table):
    with table.open(encoding="utf-8-sig", newline="") as file:
        return [each["querist_label"] for each in csv.DictReader(file)]


def corpus(rig, name, reviews):
    """The pool, whose embeddings are left where sessions share theirs, and further labelled texts."""
    task = task_named("imdb" if name == "reviews" else "agnews", rig.data, reviews)
    known = [
        {"id": f"d{place}", "text": text, "label": task.classes[target.argmax()]}
        for place, (text, target) in enumerate(zip(task.inputs.texts, task.targets, strict=True))
    ]
    pool, new = ([known[place] for place in part] for part in (task.pool, task.test))
    if name == "reviews":
        labelled = (each for each in read(rig.data / "raw/imdb_100k.jsonl.gz") if each["label"])
        pool, new = known, list(islice(labelled, reviews, 2 * reviews))
    embeddings = np.hstack(list(task.inputs.embeddings.values()))
    stored = {embedding_field(each["text"]): embeddings[int(each["id"][1:])].tobytes() for each in pool}
    rig.client.create_session("cache", task.classes)
    rig.service.redis.hset(Keys("cache").embeddings, "encoder", "\n".join(task.inputs.embeddings), stored)
    return pool, new


def rates(rig, options):
    pool, new = corpus(rig, options.texts, options.reviews)
    session = rig.client.session(
        rig.session("bulk", pool, LABELS, features={"name": "auto", "tokens": PASSAGE})
    )
    sample = new[: options.count or {"reviews": 200, "news": 1_000}[options.texts]]
    (rig.scratch / "new.jsonl").write_bytes(
        b"\n".join(orjson.dumps({"text": each["text"]}) for each in sample)
    )
    session.predict(["To load the encoders"], wait=30)
    model = load_model(session.download("model", rig.scratch / "model"))
    model.predict(["To load the encoders"])

    def command(fast):
        rig.run("predict", "bulk", "--file", "new.jsonl", "-o", "out.csv", *["--fast"] * fast)
        return labels_in(rig.scratch / "out.csv"), sample

    def model_file(fast):
        return [each["label"] for each in model.predict([each["text"] for each in sample], fast=fast)], sample

    def table(fast):
        """From the upload of further rows to their table. Each way gets its own, as embeddings are kept."""
        added = new[fast * options.rows :][: options.rows]
        session.add({"id": each["id"], "text": each["text"]} for each in added)
        return [each["querist_label"] for each in session.table(fast=fast)][-len(added) :], added

    print(f"A pool of {len(pool):,}, {LABELS} labels; {model.encoded_share:.0%} are expected to go on.\n")
    row("Way", "Texts", "A second", "A processor second", "Accuracy", "Gain by the clock", "By processor")
    row(*["---"] * 7)
    for title, way in {"`predict --file`": command, "Model file": model_file, "Table": table}.items():
        full = None
        for fast in False, True:
            *seconds, (labels, truth) = cost(lambda way=way, fast=fast: way(fast))
            rate = len(truth) / np.array(seconds)
            gains = ("", "") if full is None else (f"{each:.1f}x" for each in rate / full)
            row(
                title + ", fast" * fast,
                len(truth),
                *rate.round(1),
                f"{share_right(labels, truth):.1%}",
                *gains,
            )
            full = rate
    if options.peer:
        session.delete()  # its bulk work would go on beside the peer
        train = [pool[place] for place in np.random.default_rng(0).permutation(len(pool))[:LABELS]]
        program = [options.peer, Path(__file__).parent / "timing/bulk_peer.py"]
        printed = subprocess.check_output(program, input=orjson.dumps({"train": train, "test": sample}))
        *seconds, accuracy = orjson.loads(printed)
        row(
            "sentence-transformers",
            len(sample),
            *(len(sample) / np.array(seconds)).round(1),
            f"{accuracy:.1%}",
            "",
            "",
        )


def by_source(rig, size):
    """Sentences of four corpora in random order, each labelled with its corpus."""
    found = [each | {"label": name} for name in SOURCES for each in split_sentences(rig.read(f"raw/{name}"))]
    return [found[place] for place in np.random.default_rng(0).permutation(len(found))[:size]]


def sentences(rig, options):
    """By sentiment, a sentence has its review's label or a random one, so the model is a doubtful one."""
    documents = by_source(rig, options.size) if options.by == "source" else rig.sentences(options.size)
    session = rig.client.session("bulk")

    def first_model():
        eventually(lambda: rig.service.redis.hget(Keys("bulk").epoch, "provisional") == b"0", 1_200)
        for _ in range(10):
            rig.answer("bulk", rig.ask("bulk", LABELS // 10))

    def table():
        """Somebody goes on labelling meanwhile."""
        turns = []
        with ThreadPoolExecutor() as thread:
            saving = thread.submit(session.save_table, rig.scratch / "table.csv", fast=True)
            while time.sleep(1) or not saving.done():
                started = time.perf_counter()
                rig.answer("bulk", rig.ask("bulk"))
                rig.ask("bulk")
                turns.append(time.perf_counter() - started)
        return saving.result(), turns

    steps = {
        "Upload": lambda: rig.session("bulk", documents, wait=False),
        f"Encoding the sample, and {LABELS} labels": first_model,
        "The fast table": table,
    }
    row(f"{len(documents):,} sentences", "Seconds", "Processor seconds")
    row(*["---"] * 3)
    costs = {title: cost(step) for title, step in steps.items()}
    for title, (*seconds, _) in costs.items():
        row(title, *np.round(seconds, 1))
    row("In all", *np.sum([each[:2] for each in costs.values()], axis=0).round(1))
    saved, turns = costs["The fast table"][2]
    print(f"\nThe copy labelled {saved.copied:,} rows. A turn meanwhile: {spread(turns or [np.nan])}.")
    right = share_right(labels_in(rig.scratch / "table.csv"), documents)
    print(f"The table is {right:.1%} right. Its own figure: {saved.accuracy}.")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("texts", choices=["reviews", "news", "sentences"])
    parser.add_argument("--size", type=int, default=1_000_000, help="sentences")
    parser.add_argument("--by", choices=["source", "sentiment"], default="source", help="their classes")
    parser.add_argument("--reviews", type=int, default=3_000, help="in the pool")
    parser.add_argument("--count", type=int, help="texts to predict")
    parser.add_argument("--rows", type=int, default=1_000, help="to add to the table; under half the pool")
    parser.add_argument("--peer", type=Path)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        Service(Path(folder) / "data", workers=min(os.cpu_count(), 4), log=subprocess.DEVNULL) as service,
    ):
        measure = sentences if options.texts == "sentences" else rates
        measure(Rig(service, options.data, Path(folder)), options)


if __name__ == "__main__":
    main()
