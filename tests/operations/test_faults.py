import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count

import pytest

from deployment import is_ready, samples
from harness import KEY, Session, corpus, eventually, ok, refusal
from querist.store.layout import REWRITE_DUE, WORKERS, Keys

_numbers = count()


@pytest.fixture
def learning(victim):
    """Makes sessions that have a model."""

    def make(**settings):
        session = Session(victim.api, f"faulty-{next(_numbers)}", corpus(60), **settings)
        session.answer(2, count=4)
        return session

    return make


def give(session, id):
    return session.post("/labels", annotator="ann", labels=[{"id": id, "label": "food"}])


@contextmanager
def full(redis):
    redis.client.config_set("maxmemory", 1)
    try:
        yield
    finally:
        redis.client.config_set("maxmemory", 0)


def test_calls_say_that_redis_is_down_and_service_resumes(victim, redis, learning):
    session = learning()
    (id,), before = session.ids(), session.events()
    redis.__exit__()
    try:
        polled = session.post("/queries", annotator="ann", wait=30)
        for reply in (give(session, id), polled, session.get("/quality"), victim.api.get("/readyz")):
            refusal(reply, 503, "Redis does not answer")
            assert reply.headers["retry-after"]
        ok(victim.api.get("/healthz"))
    finally:
        redis.__enter__()
    assert session.events() == before and session.ids() == [id]
    ok(give(session, id))
    assert session.poll()["fresh"]
    session.add(corpus(3, seed=1))
    eventually(lambda: is_ready(victim.api))


def test_a_full_redis_refuses_writes_but_lets_data_be_saved_and_deleted(victim, redis, learning):
    session, doomed, api = learning(), learning(), victim.api
    (id,), before = session.ids(), session.events()
    token = ok(api.post("/v1/sign-in-links", json={"role": "monitor"}))["url"].split("=")[1]
    with full(redis):
        archive = session.get("/archive").raise_for_status().content
        for reply in (
            give(session, id),
            session.post("/documents", documents=[{"text": "more"}]),
            api.post("/v1/archives?id=no-room", content=archive),
            api.post("/v1/sign-in", json={"token": token}),
        ):
            refusal(reply, 507, "out of memory", "maxmemory")
        refusal(api.get("/readyz"), 503, "out of memory")
        assert len(session.get("/labels").text.splitlines()) == 8
        ok(api.delete(f"{doomed.path}/documents/d0-1"))
        ok(api.delete(doomed.path))
        eventually(lambda: not redis.client.exists(REWRITE_DUE))
        redis.client.delete(WORKERS)
        eventually(lambda: redis.client.zcard(WORKERS) == 2)
        assert samples(api)["querist_redis_memory_limit_bytes",] == 1
    assert session.events() == before and session.status()["documents"] == 60
    ok(api.post("/v1/sign-in", json={"token": token}))
    ok(give(session, id))
    assert session.poll()["fresh"]
    session.add(corpus(3, seed=1))


def test_a_failing_round_backs_off_shows_and_harms_no_other_session(victim, redis, learning):
    session, other = learning(), learning()
    keys, ranked = Keys(session.id), session.ids(count=3)
    ok(session.post("/releases", annotator="ann"))
    block = redis.client.hget(keys.epoch, "block:0")
    redis.client.pipeline().hset(keys.epoch, "block:0", b"damaged").hdel(keys.ranking, "worker").execute()
    (worker,) = victim.children("rounds")
    worker.kill()  # so that the block is read again
    eventually(lambda: not worker.is_running())
    ok(give(session, ranked[0]))

    assert "failed" in eventually(lambda: session.status()["error"])
    polled = session.poll(count=2)
    assert [query["id"] for query in polled["queries"]] == ranked[1:] and not polled["fresh"]
    refusal(session.post("/predict", texts=["soup"]), 503, "failed")
    other.answer(1)
    assert other.poll()["fresh"] and not other.status()["error"]

    rests = set()
    eventually(lambda: rests.add(float(redis.client.hget(keys.trouble, "round:rest"))) or len(rests) == 2)
    assert max(rests) - min(rests) >= 2_000  # milliseconds; the first rest is 1,000
    eventually(lambda: samples(victim.api).get(("querist_failures_total", "round")))
    metrics = samples(victim.api)
    assert [metrics["querist_session_failing", each.id, "round"] for each in (session, other)] == [1, 0]
    assert metrics["querist_ranking_lag_seconds", session.id] > 0

    redis.client.hset(keys.epoch, "block:0", block)
    eventually(lambda: not session.status()["error"])
    assert session.poll()["fresh"]


def test_lost_derived_state_is_rebuilt_to_the_same_model(victim, redis, learning):
    session = learning()

    def model():
        predictions = ok(session.post("/predict", ids=list(session.truth), wait=30))["predictions"]
        return [p for each in predictions for p in each["probabilities"].values()]

    before = model()
    for lost in ("derived:ranking", "derived:epoch", "derived:*"):
        redis.client.delete(*redis.client.keys(Keys(session.id).prefix + lost))
        session.ready()
        assert session.poll()["fresh"] and model() == pytest.approx(before, abs=1e-4)


def test_sigterm_finishes_the_calls_under_way(victim, learning):
    session, empty = learning(), Session(victim.api, "empty")
    body = b'{"annotator": "late", "labels": [{"id": "d0-0", "label": "food"}]}'
    head = f"POST {session.path}/labels HTTP/1.1\r\nHost: tests\r\nAuthorization: Bearer {KEY}\r\n"
    (api,), address = victim.children("querist_api"), ("127.0.0.1", victim.api.base_url.port)

    def lease_script_runs():
        return victim.redis.exists(Keys(empty.id).demand)  # which a poll for many sets

    with ThreadPoolExecutor() as threads, socket.create_connection(address) as slow:
        slow.sendall(f"{head}Content-Length: {len(body)}\r\nExpect: 100-continue\r\n\r\n".encode())
        assert b"100 Continue" in slow.recv(1000)
        waiting = threads.submit(empty.poll, count=50, wait=30)
        eventually(lease_script_runs)
        api.send_signal(signal.SIGTERM)
        assert waiting.result()["empty_because"] == "no_documents"
        slow.sendall(body)
        assert b"200 OK" in slow.recv(1000)
    eventually(lambda: not api.is_running() and is_ready(victim.api))
    assert session.events()[-1]["annotator"] == "late"


def test_a_stopped_worker_hands_its_sessions_back_and_readiness_shows_it(victim, redis, learning):
    session, (worker,) = learning(), victim.children("rounds")
    victim.process.send_signal(signal.SIGSTOP)  # or it would start another
    try:
        worker.terminate()
        eventually(lambda: worker.status() == "zombie")
        assert not redis.client.hexists(Keys(session.id).work_leases, "round")
        refusal(victim.api.get("/readyz"), 503, "No worker is on the rounds queue")
        assert samples(victim.api)["querist_workers", "rounds"] == 0
        session.label({session.ids(wait=0)[0]: "food"})
    finally:
        victim.process.send_signal(signal.SIGCONT)
    eventually(lambda: session.poll()["fresh"])


def test_bulk_work_goes_on_when_redis_went_away_in_the_middle_of_it(victim, redis):
    session = Session(victim.api, "interrupted", features="auto")
    ok(session.post("/documents", documents=corpus(500, seed=9)))
    eventually(lambda: not (progress := session.status()["progress"]) or progress["done"])
    redis.__exit__()
    time.sleep(2)  # the worker ends its part, and cannot acknowledge the message
    redis.__enter__()
    eventually(victim.is_ready)
    session.ready()
