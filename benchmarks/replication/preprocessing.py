"""The weighting of terms for naive Bayes, chosen on newsgroups that the thesis does not use."""

import numpy as np

from replication.bench import Bench, entries_of, mean, mean_deficiency, table
from replication.corpora import OTHER_NEWSGROUPS

WEIGHTINGS = {
    "counts": {"weighting": "counts"},
    "length, the mean": {"weighting": "length"},
    "length 40": {"weighting": "length", "length": 40},
    "length 400": {"weighting": "length", "length": 400},
    "tfidf, unit length": {"weighting": "tfidf"},
    "tfidf, length 15": {"weighting": "tfidf", "length": 15},
    "tfidf, length 40": {"weighting": "tfidf", "length": 40},
    "tfidf, length 150": {"weighting": "tfidf", "length": 150},
}


def run(bench: Bench) -> None:
    rows = {}
    for name, weighting in WEIGHTINGS.items():
        strategies = {"random": "random", "ers-us": "ers-us"}
        entries = entries_of(strategies, "bagged-naive-bayes", {"name": "terms", **weighting})
        problems = [*bench.newsgroups(entries, OTHER_NEWSGROUPS, folds=None, trials=3, pool=1_000).values()]
        areas = [np.mean([each.curves(entry).mean(axis=1) for each in problems], axis=0) for entry in entries]
        full = np.mean([each.full("random") for each in problems])
        rows[name] = [
            *(f"{mean(area):.3f}" for area in areas),
            f"{full:.3f}",
            f"{mean_deficiency(problems, 'ers-us'):.2f}",
        ]
    table("Mean accuracy over the first 100 queries", ["random", "ers-us", "whole pool", "deficiency"], rows)
