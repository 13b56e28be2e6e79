"""Counters and histograms. Each process adds its increments to totals in Redis, so that every API replica
reports the whole deployment, and nothing is lost when a process dies."""

from bisect import bisect_left
from collections import defaultdict
from threading import Lock
from typing import NamedTuple

BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120)


class Metric(NamedTuple):
    name: str
    help: str
    labels: tuple[str, ...] = ()


REQUESTS = Metric("querist_http_requests", "HTTP requests answered.", ("method", "route", "status"))
ANSWERS = Metric("querist_answers", "Labels, skips and retractions accepted.", ("kind",))
QUERIES = Metric("querist_queries", "Queries served.", ("fresh",))
FAILURES = Metric("querist_failures", "Background work that failed.", ("work",))
ENCODED = Metric("querist_encoded_texts", "Texts that the bulk workers ran through the encoder.")
COUNTERS = (REQUESTS, ANSWERS, QUERIES, FAILURES, ENCODED)

REQUEST_SECONDS = Metric("querist_http_request_seconds", "Time to answer a request.", ("method", "route"))
QUERY_SECONDS = Metric("querist_query_seconds", "Time to answer a poll that was given queries.", ("wait",))
LAG_SECONDS = Metric("querist_label_to_ranking_seconds", "From storing a label to a ranking that covers it.")
ROUND_SECONDS = Metric("querist_round_seconds", "Time of a round, by stage.", ("stage",))
BULK_SECONDS = Metric("querist_bulk_seconds", "Time of one part of a bulk job.", ("stage",))
PREDICT_SECONDS = Metric("querist_predict_seconds", "Time to predict, for one document or many.", ("size",))
HISTOGRAMS = (REQUEST_SECONDS, QUERY_SECONDS, LAG_SECONDS, ROUND_SECONDS, BULK_SECONDS, PREDICT_SECONDS)


class Recorder:
    """A series is `name|label values...|part`; the part is `sum`, or a bucket's index."""

    def __init__(self) -> None:
        self._increments: defaultdict[str, float] = defaultdict(float)
        self._lock = Lock()

    def count(self, metric: Metric, *labels: str, amount: float = 1) -> None:
        with self._lock:
            self._increments["|".join((metric.name, *labels, "sum"))] += amount

    def observe(self, metric: Metric, seconds: float, *labels: str) -> None:
        series = "|".join((metric.name, *labels))
        with self._lock:
            self._increments[f"{series}|sum"] += seconds
            self._increments[f"{series}|{bisect_left(BUCKETS, seconds)}"] += 1

    def restore(self, increments: dict[str, float]) -> None:
        with self._lock:
            for series, amount in increments.items():
                self._increments[series] += amount

    def drain(self) -> dict[str, float]:
        with self._lock:
            increments, self._increments = self._increments, defaultdict(float)
        return increments
