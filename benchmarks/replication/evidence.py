"""Sasaki's four methods on Spambase and Internet Advertisements, with random sampling for scale."""

from replication import corpora
from replication.bench import Bench, entries_of, mean, table

OURS = "effective-features"
RIVALS = ["random", "uncertainty", "conflicting-evidence", "insufficient-evidence"]
STAGES = {"10 to 100": slice(0, 10), "110 to 500": slice(10, None)}  # labels -> points


def run(bench: Bench) -> None:
    strategies = {name: name for name in RIVALS} | {OURS: {"name": OURS, "min_share": 0}}
    entries = entries_of(strategies, "naive-bayes", "vectors")
    problems = {
        title: bench.run(
            corpora.numeric(bench.data, name), entries, folds=5, trials=2, start=5, budget=500, every=10
        )
        for title, name in {"Spambase": "spambase", "Ads": "internet_ads"}.items()
    }
    areas = {
        f"{title}, {stage}": {name: results.curves(name)[:, points].mean(axis=1) for name in entries}
        for title, results in problems.items()
        for stage, points in STAGES.items()
    }
    rows = {name: [f"{mean(each[name]):.3f}" for each in areas.values()] for name in entries}
    rows |= {
        f"{OURS} − {name}": [f"{mean(each[OURS] - each[name]):+.3f}" for each in areas.values()]
        for name in RIVALS[1:]
    }
    table("Mean accuracy, by labels", list(areas), rows)
    bench.plot("evidence", problems, list(entries))
