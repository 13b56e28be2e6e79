"""Chapter 5: selection from the History, with naive Bayes and with k-NN."""

from itertools import product

from replication.bench import (
    NEWS_TERMS,
    R10_TERMS,
    Bench,
    columns,
    deficiencies,
    differences,
    entries_of,
    mean,
    mean_deficiency,
    table,
)

DEPTHS, SUBSETS = (3, 5, 7), (10, 25, 50, 100)
PLAIN = {"random": "random", "uncertainty": "uncertainty"}


def run(bench: Bench) -> None:
    with_naive_bayes(bench)
    with_neighbours(bench)


def with_naive_bayes(bench: Bench) -> None:
    whole = {f"{name} d{d}": {"name": name, "depth": d} for name, d in product(("hus", "hkld"), DEPTHS)}
    filtered = {
        f"{name} d{d} t{t}": {"name": name, "depth": d, "subset": t}
        for name, d, t in product(("husf", "hkldf"), DEPTHS, SUBSETS)
    }
    strategies = PLAIN | whole | filtered
    news = bench.newsgroups(entries_of(strategies, "naive-bayes", NEWS_TERMS))
    r10 = bench.r10(entries_of(strategies, "naive-bayes", R10_TERMS))
    problems, chosen = columns(news, r10), ["husf d7 t25", "hkldf d7 t25"]
    deficiencies(problems, ["uncertainty", *whole, *chosen])
    differences(problems, [(name, "uncertainty") for name in ("hus d3", "hkld d3", *chosen)])
    for corpus in ("20NG-4", "R10"):
        grid = {
            f"{name} d{d}": [
                f"{mean_deficiency(problems[corpus], f'{name} d{d} t{t}', 'uncertainty'):+.2f}"
                for t in SUBSETS
            ]
            for name, d in product(("husf", "hkldf"), DEPTHS)
        }
        table(f"Deficiency less that of uncertainty, {corpus}", [f"t{t}" for t in SUBSETS], grid)
    bench.plot("history", news | {"R10": r10}, [*PLAIN, "hus d7", "hkld d7", *chosen])


def with_neighbours(bench: Bench) -> None:
    past = {name: {"name": name, "depth": 3} for name in ("hus", "hkld")}
    news = bench.newsgroups(entries_of({"uncertainty": "uncertainty"} | past, "knn", "terms"), every=100)
    rows = {
        name: [f"{mean(100 * (r.curves(name) - r.curves('uncertainty'))[:, -1]):+.1f}" for r in news.values()]
        for name in past
    }
    table("k-NN: points of accuracy above uncertainty after 100 queries", list(news), rows)
