"""Chapter 7: error-reduction sampling, its pre-filters and the bandit that picks among them."""

import numpy as np

from querist.lab.results import Results
from querist.lab.statistics import friedman, median_confidence
from replication.bench import (
    NEWS_TERMS,
    R10_TERMS,
    Bench,
    accuracies,
    columns,
    deficiencies,
    differences,
    entries_of,
    table,
)

FILTERED = ["ers-rs", "ers-us", "ers-ff", "ers-fpl"]
SMALLER = {f"{name} t{size}": {"name": name, "subset": size} for name in FILTERED[:2] for size in (10, 50)}
PLAIN = {name: name for name in ["random", "uncertainty", *FILTERED]}
# Random picks from a random subset are random picks, so `random` is also the thesis's RS-RS.
STRATEGIES = PLAIN | SMALLER | {"random-us": {"name": "random", "prefilter": "uncertainty"}}
PAIRS = [
    ("ers-rs", "uncertainty"),
    ("ers-us", "uncertainty"),
    ("ers-us", "ers-rs"),
    ("ers-ff", "ers-rs"),
    ("ers-fpl", "ers-rs"),
    ("ers-fpl", "ers-us"),
    ("ers-rs t10", "ers-rs"),
    ("ers-us t10", "ers-us"),
    ("ers-us t10", "ers-rs"),
]


def run(bench: Bench) -> None:
    news = bench.newsgroups(entries_of(STRATEGIES, "bagged-naive-bayes", NEWS_TERMS))
    r10 = bench.r10(entries_of(STRATEGIES, "bagged-naive-bayes", R10_TERMS))
    panels = news | {"R10": r10}
    deficiencies(columns(news, r10), list(STRATEGIES)[1:])
    differences(columns(news, r10), PAIRS)
    accuracies(news)
    levels = {
        f"{name} over {other}": [
            f"{median_confidence(r.curves(name), r.curves(other)):g}" for r in panels.values()
        ]
        for name, other in PAIRS[:6]
    }
    table("Median confidence level", list(panels), levels)
    _rank(list(news.values()), r10)
    bench.plot("ers", panels, list(PLAIN))


def _rank(news: list[Results], r10: Results) -> None:
    """Table 7.9. Within a problem, the larger area under the curve is the lower deficiency."""
    areas = [
        [*(r.curves(name).mean() for r in news), *r10.curves(name, "f1").mean(axis=(0, 1))]
        for name in FILTERED
    ]
    test = friedman(-np.array(areas).T)
    table("Mean rank over the 14 problems", FILTERED, {"rank": [f"{rank:.2f}" for rank in test.ranks]})
    print(
        f"\nChi-squared {test.chi_squared:.2f}, F {test.f:.2f}, p {test.p:.1g}; "
        f"Nemenyi's critical difference {test.critical_difference:.2f}"
    )
