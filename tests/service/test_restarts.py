import signal

import psutil
import pytest

from harness import Service, Session, corpus, eventually, ok
from querist.store.layout import Keys


@pytest.fixture(scope="module")
def own_service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("data") / "a folder") as running:
        yield running


@pytest.mark.parametrize("strategy", ["auto", "ers-fpl"])
def test_a_worker_killed_mid_round_is_replaced_and_the_same_queries_follow(own_service, strategy):
    undisturbed, session = (
        Session(own_service.api, f"{strategy}-{n}", corpus(150), strategy=strategy) for n in range(2)
    )
    expected = undisturbed.answer(24, count=2)
    asked = session.answer(11, count=2)
    ids = session.ids(count=2)
    (worker,) = own_service.children("rounds")
    worker.suspend()  # it holds the lease, and the round for the next labels never ends
    session.label({id: session.truth[id] for id in ids})
    worker.kill()
    assert asked + ids + session.answer(12, count=2) == expected


def test_a_worker_paused_past_its_lease_cannot_publish(tmp_path):
    with Service(tmp_path, workers=2) as service:
        session, owner = Session(service.api, "s", corpus(80)), Keys("s").owner
        session.answer(5)
        first = service.redis.get(owner)
        workers = service.children("rounds")
        workers[0].suspend()
        session.answer(3)
        if service.redis.get(owner) == first:  # the other one had it
            workers.reverse()
            workers[1].resume()
            workers[0].suspend()
            session.answer(3)
        second = service.redis.get(owner)
        workers[0].resume()
        session.answer(5)
        assert first != second == service.redis.get(owner)
        assert session.poll()["fresh"]


def test_everything_is_there_after_a_crash_and_ctrl_c_leaves_no_process(tmp_path):
    def snapshot():
        predictions = ok(session.post("/predict", ids=["d0-1"], wait=30))
        history = ok(session.get("/documents/d0-1/history"))["history"]
        past = [(each["labels"], each["label"]) for each in history]
        return session.status(), session.events(), session.ids(), predictions["predictions"][0]["label"], past

    def gone(processes):
        return not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in processes)

    with Service(tmp_path) as service:
        session = Session(service.api, "s", corpus(50))
        session.answer(8)
        session.ids()
        before, children = snapshot(), service.children()
        service.process.send_signal(signal.SIGKILL)
        eventually(lambda: gone(children))
    with service:
        assert snapshot() == before
        children = service.children()
    assert len(children) == 4
    assert service.process.returncode == 0
    assert gone(children)
