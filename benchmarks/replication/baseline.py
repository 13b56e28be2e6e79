"""Chapter 4: the labels that uncertainty sampling needs to match the whole pool."""

from replication.bench import R10_TERMS, Bench, entries_of, queries_to_reach, table


def run(bench: Bench) -> None:
    entries = entries_of({"random": "random", "uncertainty": "uncertainty"}, "bagged-naive-bayes", R10_TERMS)
    r10 = bench.r10(entries, budget=1_000, batch=5, every=2)
    rows = {
        name: [queries_to_reach(r10, name, name, each) for each in ("macro_f1", "micro_f1")]
        for name in entries
    }
    table("Queries to reach the whole pool's score on R10", ["Macro F1", "Micro F1"], rows)
    bench.plot("baseline", {"R10": r10}, list(entries))
