"""Labels a task through a running service, from no labels, and scores `predict` on its test split.

python benchmarks/over_http.py TASK.jsonl.gz [STRATEGY ...]
The service is the one at QUERIST_URL.
"""

import argparse
from pathlib import Path
from statistics import mean
from uuid import uuid4

from querist import Client
from querist.formats import read_file

QUERIES = 200


def accuracy(client, documents, strategy):
    pool = {each.id: each for each in documents if each.role == "pool"}
    test = [each for each in documents if each.role == "test"]
    session = client.create_session(
        uuid4().hex, sorted({each.label for each in documents}), strategy=strategy
    )
    try:
        session.add({"id": each.id, "text": each.text} for each in pool.values())
        session.wait_until_ready()
        for _ in range(QUERIES):
            (query,) = session.queries("script", wait=30).queries
            session.label("script", {query.id: pool[query.id].label})
        predictions = session.predict([each.text for each in test], wait=30).predictions
        return mean(predicted.label == each.label for predicted, each in zip(predictions, test, strict=True))
    finally:
        session.delete()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", type=Path)
    parser.add_argument("strategies", nargs="*", default=["auto", "ers-us", "ers-fpl"])
    arguments = parser.parse_args()
    with Client() as client:
        for strategy in arguments.strategies:
            print(f"{strategy}: {accuracy(client, read_file(arguments.task).documents, strategy):.3f}")
