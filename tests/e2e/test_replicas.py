"""Two API replicas and two workers, each started by itself, on one Redis."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from copy import copy

import httpx
import pytest

from deployment import Redis, is_ready, part, samples
from harness import KEY, Session, corpus, eventually, free_port, ok, refusal


@pytest.fixture(scope="module")
def replicas(tmp_path_factory):
    redis, ports = Redis(tmp_path_factory.mktemp("redis")), [free_port(), free_port()]
    with ExitStack() as servers, ExitStack() as parts:
        for port in ports:
            parts.enter_context(part("api", redis, port=port))
            parts.enter_context(part("worker", redis))
        servers.enter_context(redis)  # last: the parts wait for it
        options = {"headers": {"Authorization": f"Bearer {KEY}"}, "timeout": 120, "trust_env": False}
        clients = [httpx.Client(base_url=f"http://127.0.0.1:{port}", **options) for port in ports]
        eventually(lambda: all(map(is_ready, clients)), 180)
        yield clients


def through(replicas, session):
    views = [copy(session) for _ in replicas]
    for view, api in zip(views, replicas, strict=True):
        view.api = api
    return views


def test_they_serve_one_session_and_report_the_same_metrics(replicas):
    views = through(replicas, Session(replicas[0], "shared", corpus(300), check_share=0))

    def annotate(number):
        asked = []
        for turn in range(10):
            polled = views[(number + turn) % 2].poll(f"ann-{number}", count=2)
            ids = [query["id"] for query in polled["queries"]]
            assert polled["fresh"]
            views[(number + turn + 1) % 2].label({id: views[0].truth[id] for id in ids}, f"ann-{number}")
            asked += ids
        return asked

    with ThreadPoolExecutor(6) as threads:
        asked = Counter(id for ids in threads.map(annotate, range(6)) for id in ids)
    assert len(asked) == asked.total() == 120
    assert Counter(event["id"] for event in views[1].events()) == asked
    first, second = (ok(view.post("/predict", ids=list(asked), wait=30)) for view in views)
    assert first == second

    wanted = {
        ("querist_answers_total", "label"): 120,
        ("querist_queries_total", "true"): 120,
        ("querist_query_seconds_count", "true"): 60,
        ("querist_labelled_documents", "shared"): 120,
        ("querist_workers", "rounds"): 2,
        ("querist_workers", "bulk"): 2,
    }

    def consistent():
        moving = "querist_http_", "querist_redis_memory"  # with each scrape
        first, second = (
            {series: value for series, value in samples(api).items() if not series[0].startswith(moving)}
            for api in replicas
        )
        return first == second and first.items() >= wanted.items()

    eventually(consistent)


def test_a_change_through_one_replica_holds_at_the_other(replicas):
    one, other = through(replicas, Session(replicas[0], "changed"))
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(other.ids)
        one.add(corpus(10))
        (id,) = waiting.result()
    ok(one.patch(rename={"food": "meals"}))
    refusal(other.post("/labels", annotator="ann", labels=[{"id": id, "label": "food"}]), 422, "meals")

    issued = ok(one.api.post("/v1/keys", json={"role": "monitor"}))
    headers = {"Authorization": f"Bearer {issued['key']}"}
    ok(other.api.get("/v1/me", headers=headers))
    ok(one.api.delete(f"/v1/keys/{issued['id']}"))
    refusal(other.api.get("/v1/me", headers=headers), 401)
    ok(one.api.delete(one.path))
    refusal(other.post("/queries", annotator="ann"), 404)
