"""Chapter 6: k-NN on all terms, on fewer, and on principal components; and other classifiers."""

from querist.lab.entries import Entry
from querist.lab.results import Results
from replication.bench import R10_TERMS, Bench, mean, queries_to_reach, table

KNN = {"name": "knn", "metric": "euclidean"}
FEATURES = {
    "full": "terms",
    "dfg": "dfg",
    "pca": "pca",
    "random": "random-terms",
    "ig500": "information-gain",
}
QUERIES = 250


def run(bench: Bench) -> None:
    reduced = {name: Entry.of("uncertainty", KNN, features) for name, features in FEATURES.items()}
    others = {
        "svm": Entry.of("uncertainty", "svm", "terms"),
        "naive Bayes": Entry.of("uncertainty", "naive-bayes", R10_TERMS),
    }
    protocol = {"budget": 1_000, "batch": 10}
    problems = bench.newsgroups(reduced, folds=None, test_share=0.5, trials=4, every=1, **protocol)
    problems["R10"] = r10 = bench.r10(reduced | others, every=5, **protocol)

    rows = {
        name: [queries_to_reach(each, name, "full") for each in problems.values()]
        for name in ("full", "dfg", "pca")
    }
    table("Queries to reach the score of the whole pool with all terms", list(problems), rows)
    rows = {
        name: [_gain(each, name) if name in each.runs else "" for each in problems.values()]
        for name in list(r10.runs)[1:]
    }
    table(f"Score above k-NN with all terms after {QUERIES} queries", list(problems), rows)
    bench.plot("reduction", problems, list(reduced))


def _gain(results: Results, name: str) -> str:
    point = results.labels.index(results.labels[0] + QUERIES)
    return f"{mean((results.curves(name) - results.curves('full'))[:, point]):+.3f}"
