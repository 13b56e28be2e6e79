"""How far the quality figures, the stopping advice and the review list can be trusted. See docs/quality.md.

python benchmarks/quality.py DATA [--part estimates] [--tasks mr,trec6] [--seeds N] [--embeddings DIR]
"""

import argparse
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path
from threadpoolctl import threadpool_limits

from label_saving.tasks import Sessions, Task
from replication.corpora import records
from trust import figures, pitfalls
from trust.cost import cost

TASKS = "agnews", "trec6", "banking77", "20ng", "r8", "sms_spam", "mr"
SLOW = {  # corpora that are learnt slowly: the raw corpus, and the classes that are taken from it
    "imdb-reviews": ("imdb_100k", {"positive", "negative"}),
    "five-emotions": ("goemotions", {"joy", "annoyance", "confusion", "optimism", "surprise"}),
}
REVIEWS = "adhd", "calcium_blockers", "estrogens", "nsaids", "triptans"
PARTS = {
    part.__name__: part
    for part in (
        figures.estimates,
        figures.stopping,
        figures.review,
        pitfalls.imports,
        pitfalls.picked,
        pitfalls.rare,
        pitfalls.arrivals,
    )
}


def corpus(data: Path, name: str) -> list[dict[str, Any]]:
    """A slow corpus has 3,000 documents for the pool and 1,500 to test."""
    if name in TASKS:
        return records(data / "tasks", name)
    if name in REVIEWS:
        found = records(data / "screening", name)
        return [each | {"text": f"{each['title']}\n\n{each['abstract']}", "split": "pool"} for each in found]
    raw, classes = SLOW[name]
    labelled = [(each["text"], each.get("labels") or [each.get("label")]) for each in records(data, raw)]
    single = [(text, labels[0]) for text, labels in labelled if len(labels) == 1 and labels[0] in classes]
    order = np.random.default_rng(0).permutation(len(single))[:4500]
    return [
        {"text": single[i][0], "label": single[i][1], "split": "pool" if place % 3 else "test"}
        for place, i in enumerate(order)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--part", choices=[*PARTS, "reviews", "cost"], action="append")
    parser.add_argument("--tasks", default=",".join([*TASKS, *SLOW]))
    parser.add_argument("--reviews", default=",".join(REVIEWS))
    parser.add_argument("--seeds", type=int, default=15)
    parser.add_argument("--embeddings", type=Path, default=user_cache_path("querist") / "benchmarks")
    options = parser.parse_args()
    options.embeddings.mkdir(parents=True, exist_ok=True)

    @cache
    def load(names: str) -> dict[str, Sessions]:
        return {
            name: Sessions(Task.of(corpus(options.data, name), options.embeddings / f"{name}.npy"))
            for name in names.split(",")
        }

    with threadpool_limits(1):
        for part in options.part or [*PARTS, "reviews", "cost"]:
            if part == "cost":
                cost()
            elif part == "reviews":
                pitfalls.minority(load(options.reviews), options.seeds)
            else:
                PARTS[part](load(options.tasks), options.seeds)


if __name__ == "__main__":
    main()
