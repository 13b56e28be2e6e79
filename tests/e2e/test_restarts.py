import signal

import psutil
import pytest

from harness import Service, Session, corpus, eventually, ok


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
    worker.suspend()  # the round for the next labels is sent to it, and never runs
    session.label({id: session.truth[id] for id in ids})
    worker.kill()
    assert asked + ids + session.answer(12, count=2) == expected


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
