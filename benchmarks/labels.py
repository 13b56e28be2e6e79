"""The largest label requests and polls, while another session is polled. See docs/performance.md.

PYTHONPATH=tests python benchmarks/labels.py [--size 100000]
Starts a service of its own.
"""

import argparse
import tempfile
from statistics import median
from time import perf_counter

from harness import Service, Session, corpus, ok
from querist import limits
from uploads import watched

MANY = limits.QUERIES_PER_REQUEST


def turns(session, title, annotator="ann"):
    """Prints the median time from posting a label to holding a fresh query, and of a poll alone."""
    seconds, polls, (id,) = [], [], session.ids(annotator)
    for _ in range(30):
        started = perf_counter()
        session.label({id: session.truth[id]}, annotator)
        (id,) = session.ids(annotator)
        seconds.append(perf_counter() - started)
        ok(session.post("/releases", annotator=annotator))
        started = perf_counter()
        (id,) = session.ids(annotator, wait=0)
        polls.append(perf_counter() - started)
    print(f"{title}: turn {1000 * median(seconds):.1f} ms, poll {1000 * median(polls):.1f} ms", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=limits.LABELS_PER_REQUEST)
    size = parser.parse_args().size
    with tempfile.TemporaryDirectory() as folder, Service(folder) as service:
        session = Session(service.api, "large", corpus(size))
        session.answer(10, count=10)
        turns(session, "At first")

        with watched(service, f"A poll for {MANY:,}") as outcome:
            held = session.ids("bulk", count=MANY)
            outcome.append(f"{len(held):,} queries")
        turns(session, "While those are leased")

        ok(session.post("/labels", annotator="bulk", labels=[{"id": id, "skip": True} for id in held]))
        turns(session, f"After {MANY:,} skips", "bulk")

        answers = [{"id": id, "label": label} for id, label in session.truth.items()]
        with watched(service, f"{size:,} weak labels") as outcome:
            outcome.append(str(ok(session.post("/labels", annotator="model", weak=True, labels=answers))))
        turns(session, "With those")
        with watched(service, f"{size:,} labels") as outcome:
            outcome.append(str(ok(session.post("/labels", annotator="bulk", labels=answers))))


if __name__ == "__main__":
    main()
