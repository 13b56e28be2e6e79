"""The metrics as Prometheus text. All of them come from Redis, so every replica reports the same."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from querist.runtime.metrics import BUCKETS, COUNTERS, HISTOGRAMS
from querist.schemas.keys import Permissions
from querist.schemas.predictions import Drift
from querist.store import drift, monitoring, sessions
from querist.store.connection import RedisError
from querist.store.status import SessionStatus
from querist_api.services import Services

GAUGES: dict[str, tuple[str, tuple[str, ...]]] = {
    "workers": ("Living worker processes.", ("queue",)),
    "queue_depth": ("Celery messages waiting.", ("queue",)),
    "redis_memory_bytes": ("Memory that Redis uses.", ()),
    "redis_memory_limit_bytes": ("Its `maxmemory`, or 0.", ()),
    "pool_documents": ("Documents in the pool.", ("session",)),
    "labelled_documents": ("Pool documents with a label.", ("session",)),
    "leased_documents": ("Queries out with annotators.", ("session",)),
    "session_ready": ("1 when no background work is left.", ("session",)),
    "session_failing": ("1 while this kind of work fails.", ("session", "work")),
    "ranking_lag_seconds": ("Age of the oldest label that the ranking does not cover.", ("session",)),
    "accuracy": ("Estimated accuracy and its 95% interval.", ("session", "bound")),
    "table_accuracy": ("The share of the table that is right, and its 95% interval.", ("session", "bound")),
    "labels_to_finish": ("With `finish`, about how many more labels it takes.", ("session",)),
    "test_score": ("Scores on the labelled test documents.", ("session", "score")),
    "class_score": ("Estimated precision, recall and prevalence.", ("session", "class", "score")),
    "class_labels": ("Labels of each class.", ("session", "class")),
    "audits": ("Audit queries that were labelled.", ("session",)),
    "cem": ("Entropy of the predicted class shares.", ("session",)),
    "prediction_stability": ("Share of predictions that have stayed the same.", ("session",)),
    "stop_advised": ("1 when stopping is advised.", ("session",)),
    "found_documents": ("Labelled documents of the class that `find` names.", ("session",)),
    "recall": ("Estimated share of that class that is found, and its lower bound.", ("session", "bound")),
    "served_version": ("The saved version that is served, or 0 for the newest model.", ("session",)),
    "recent_predictions": ("Predictions of the served model in this hour and the last.", ("session",)),
    "novel_share": ("Share of those that were novel.", ("session",)),
    "accepted_share": ("Share that were accepted, of those with a target precision.", ("session",)),
    "drifting": ("1 while too many recent predictions are novel.", ("session",)),
    "llm_budget_left": ("Documents that the language model may still be sent.", ("session",)),
    "fpl_plays": ("Rounds credited to an arm.", ("session", "arm")),
    "fpl_reward": ("An arm's mean reward.", ("session", "arm")),
    "fpl_chosen": ("1 for the arm of the latest round.", ("session", "arm")),
}
LLM_COUNTERS = {
    "calls": ("Calls to a session's language model.", ()),
    "tokens": ("Their tokens.", ("kind",)),
    "failures": ("Those that gave no label.", ("cause",)),
}
Sample = tuple[str, tuple[str, ...], float | None]  # gauge, label values, value


@dataclass(eq=False)
class Snapshot(Collector):
    families: list[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.families


async def flush(services: Services) -> None:
    """Adds this replica's counts to the totals. Those of a moment when Redis is away wait for the next."""
    increments = services.recorder.drain()
    try:
        await monitoring.add_totals(services.store, increments)
    except RedisError:
        services.recorder.restore(increments)


async def scrape(services: Services, permissions: Permissions) -> bytes:
    store = services.store
    await flush(services)
    used, limit = await monitoring.memory(store)
    samples: list[Sample] = [("redis_memory_bytes", (), used), ("redis_memory_limit_bytes", (), limit)]
    samples += [("workers", (queue,), n) for queue, n in (await monitoring.workers(store)).items()]
    samples += [("queue_depth", (queue,), n) for queue, n in (await monitoring.queue_depths(store)).items()]
    statuses = [status for status in await sessions.every_status(store) if permissions.covers(status.id)]
    vitals, drifts = (
        await monitoring.vitals(store, statuses),
        await drift.read(store, [s.id for s in statuses]),
    )
    for status, (lag, quality), stream in zip(statuses, vitals, drifts, strict=True):
        own = (*_of_session(status, lag), *_of_quality(quality), *_of_serving(status, stream))
        samples += [(name, (status.id, *labels), value) for name, labels, value in own]

    gauges = {
        name: GaugeMetricFamily(f"querist_{name}", help, labels=labels)
        for name, (help, labels) in GAUGES.items()
    }
    for name, labels, value in samples:
        if value is not None:
            gauges[name].add_metric(labels, value)
    return generate_latest(
        Snapshot([*_of_totals(await monitoring.totals(store)), *_of_llms(statuses), *gauges.values()])
    )


def _of_totals(totals: dict[str, float]) -> Iterator[Metric]:
    series: defaultdict[str, defaultdict[tuple[str, ...], dict[str, float]]] = defaultdict(
        lambda: defaultdict(dict)
    )
    for key, total in sorted(totals.items()):
        name, *values, part = key.split("|")
        series[name][tuple(values)][part] = total
    for metric in COUNTERS:
        counter = CounterMetricFamily(metric.name, metric.help, labels=metric.labels)
        for labels, parts in series[metric.name].items():
            counter.add_metric(labels, parts["sum"])
        yield counter
    bounds = [*map(str, map(float, BUCKETS)), "+Inf"]
    for metric in HISTOGRAMS:
        histogram = HistogramMetricFamily(metric.name, metric.help, labels=metric.labels)
        for labels, parts in series[metric.name].items():
            counts = accumulate(parts.get(str(index), 0) for index in range(len(bounds)))
            histogram.add_metric(labels, list(zip(bounds, counts, strict=True)), parts.get("sum", 0))
        yield histogram


def _of_llms(statuses: list[SessionStatus]) -> Iterable[Metric]:
    counters = {
        name: CounterMetricFamily(f"querist_llm_{name}", help, labels=("session", "endpoint", *labels))
        for name, (help, labels) in LLM_COUNTERS.items()
    }
    for status in statuses:
        if (llm := status.definition.settings.llm) and (usage := status.llm):
            counters["calls"].add_metric((status.id, llm.endpoint), usage.calls)
            for kind, tokens in ("prompt", usage.prompt_tokens), ("completion", usage.completion_tokens):
                counters["tokens"].add_metric((status.id, llm.endpoint, kind), tokens)
            for cause, count in usage.failures.items():
                counters["failures"].add_metric((status.id, llm.endpoint, cause), count)
    return counters.values()


def _of_session(status: SessionStatus, lag: float) -> Iterator[Sample]:
    yield "pool_documents", (), status.counters["pool"]
    yield "labelled_documents", (), status.counters["labelled"]
    yield "leased_documents", (), status.leased
    if (llm := status.definition.settings.llm) and status.llm:
        yield "llm_budget_left", (), max(0, llm.budget - status.llm.spent)
    yield "session_ready", (), status.ready
    yield "ranking_lag_seconds", (), lag
    for work in {"round", "features", *status.errors}:
        yield "session_failing", (work,), work in status.errors
    for arm, record in status.memory.get("arms", {}).items():
        yield "fpl_plays", (arm,), record["plays"]
        yield "fpl_reward", (arm,), record["reward"]
        yield "fpl_chosen", (arm,), arm == status.memory.get("chosen")


def _of_serving(status: SessionStatus, stream: Drift) -> Iterator[Sample]:
    serving, recent = status.definition.settings.serving, stream.recent
    yield "served_version", (), 0 if serving == "latest" else serving
    yield "recent_predictions", (), recent.predictions
    yield "novel_share", (), recent.novel_share
    yield "accepted_share", (), recent.accepted_share
    yield "drifting", (), stream.drifting


def _of_quality(quality: dict[str, Any]) -> Iterator[Sample]:
    if not quality:
        return
    yield "audits", (), quality["audits"]
    yield "cem", (), quality["cem"]
    yield "prediction_stability", (), quality["stability"]
    yield "stop_advised", (), quality["stop"]["advised"]
    for bound, value in (quality["accuracy"] or {}).items():
        yield "accuracy", (bound,), value
    for bound, value in ((quality.get("table") or {}).get("accuracy") or {}).items():
        yield "table_accuracy", (bound,), value
    yield "labels_to_finish", (), (quality.get("finish") or {}).get("remaining")
    if find := quality.get("find"):
        yield "found_documents", (), find["found"]
        for bound, value in (find["recall"] or {}).items():
            yield "recall", (bound,), value
    for score in ("accuracy", "macro_f1", "micro_f1") if quality["test"] else ():
        yield "test_score", (score,), quality["test"][score]
    for each in quality["classes"]:
        yield "class_labels", (each["name"],), each["labels"]
        for score in ("precision", "recall", "prevalence"):
            yield "class_score", (each["name"], score), each[score]
