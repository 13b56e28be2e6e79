"""Chapter 7's main comparison on 20NG-4, with documents of unit length (the thesis's eq. 2.1)."""

from replication.bench import NEWS_TERMS, Bench, accuracies, deficiencies, differences, entries_of

STRATEGIES = {name: name for name in ("random", "uncertainty", "ers-rs", "ers-us")}


def run(bench: Bench) -> None:
    news = bench.newsgroups(entries_of(STRATEGIES, "bagged-naive-bayes", NEWS_TERMS | {"weighting": "tfidf"}))
    problems = {name: [results] for name, results in news.items()} | {"20NG-4": [*news.values()]}
    deficiencies(problems, list(STRATEGIES)[1:])
    differences(problems, [("ers-rs", "uncertainty"), ("ers-us", "uncertainty"), ("ers-us", "ers-rs")])
    accuracies(news)
