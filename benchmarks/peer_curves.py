"""The peers' learning curves, which benchmarks/saving.py compares with. Needs the `peers` dependency group.

python benchmarks/peer_curves.py DATA/unseen OUT.json [--tasks cr,irony] [--seeds N] [--embeddings DIR]
"""

import argparse
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path
from threadpoolctl import threadpool_limits

from label_saving.peer import scikit_activeml_curve, small_text_curve
from label_saving.tasks import Task
from querist.features.arrays import Floats
from querist.features.encoder_spec import POOLED, EncoderSpec
from replication.corpora import records


def curves(task: Task, seeds: int) -> dict[str, Any]:
    """scikit-activeml gets each of the encoders that Querist picks for the task."""
    peers: dict[str, Callable[[int], Floats]] = {"small-text tfidf+svm": partial(small_text_curve, task)}
    for encoder, embeddings in task.inputs.embeddings.items():
        spec = EncoderSpec.parse(encoder)
        for strategy in "margin", "badge":
            name = f"scikit-activeml {Path(spec.source).name} typiclust+{strategy}"
            peers[name] = partial(scikit_activeml_curve, task, spec.split(embeddings)[POOLED], strategy)
    means = {name: np.mean([curve(seed) for seed in range(seeds)], axis=0) for name, curve in peers.items()}
    return {"labels": task.labels, "accuracy": {name: each.round(4).tolist() for name, each in means.items()}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of tasks, each a NAME.jsonl.gz")
    parser.add_argument("out", type=Path)
    parser.add_argument("--tasks", help="default: all in the folder")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--embeddings", type=Path, default=user_cache_path("querist") / "benchmarks")
    options = parser.parse_args()
    options.embeddings.mkdir(parents=True, exist_ok=True)
    every = sorted(file.name.removesuffix(".jsonl.gz") for file in options.folder.glob("*.jsonl.gz"))
    found = {}
    with threadpool_limits(1):
        for name in options.tasks.split(",") if options.tasks else every:
            task = Task.of(records(options.folder, name), options.embeddings / f"{name}.npy")
            found[name] = curves(task, options.seeds)
            options.out.write_text(json.dumps(found))


if __name__ == "__main__":
    main()
