"""Celery's own tools see the work, and deployments on one Redis keep apart."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Thread

import pytest
from celery import Celery

from deployment import Redis
from fake_label_studio import TOKEN, FakeLabelStudio
from harness import Service, Session, corpus, environment, eventually, ok
from querist.runtime.celery_app import celery_config


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as running:
        yield running


@pytest.fixture(scope="module")
def service(tmp_path_factory, redis):
    with Service(tmp_path_factory.mktemp("data"), redis_url=redis.url) as running:
        yield running


def celery(redis, *arguments):
    """The replies of both workers. Celery waits a fixed time for them, so a busy one is asked again."""
    command = [sys.executable, "-m", "celery", "-A", "querist_workers.app", *arguments, "--json"]

    def ask():
        env = environment(redis_url=redis.url)
        done = subprocess.run([*command, "--timeout", "3"], env=env, stdout=subprocess.PIPE, check=False)
        return done.returncode == 0 and len(replies := json.loads(done.stdout)) == 2 and replies

    return eventually(ask)


def test_inspect_and_task_events_show_every_kind_of_work(service, redis):
    registered = celery(redis, "inspect", "registered")
    assert sorted(name.split("@")[0] for name in registered) == ["bulk", "rounds"]
    assert all("querist.round" in tasks for tasks in registered.values())

    app, events = Celery(set_as_current=False), []
    app.conf.update(celery_config(redis.url))
    receiver = app.events.Receiver(app.connection(), handlers={"*": events.append})
    Thread(target=receiver.capture, daemon=True).start()
    celery(redis, "control", "enable_events")

    def received():
        return [
            event["name"].removeprefix("querist.") for event in events if event["type"] == "task-received"
        ]

    session = Session(service.api, "seen", corpus(40), features="auto")
    session.add(corpus(2, seed=1))
    before = received().count("round")
    session.answer(20)
    ok(session.post("/predict", texts=["a private remark"]))
    ok(session.api.delete(f"{session.path}/documents/d0-0"))
    with FakeLabelStudio() as studio:
        ok(session.api.put(f"{session.path}/label-studio", json={"url": studio.url, "token": TOKEN}))
        wanted = {"round", "encode", "fit", "transform", "assess", "sync", "purge", "predict"}
        eventually(lambda: wanted <= set(received()))
        ok(session.api.delete(f"{session.path}/label-studio"))
    receiver.should_stop = True
    assert received().count("round") - before >= 20
    assert "private" not in str(events)
    eventually(lambda: not any(celery(redis, "inspect", "active").values()))


def test_deployments_on_two_databases_answer_from_their_own_sessions(service, redis, tmp_path):
    with Service(tmp_path, redis_url=redis.url.removesuffix("/0") + "/1") as other:
        sessions = {}
        for each, classes in ((service, ["sport", "food"]), (other, ["space", "food"])):
            sessions[classes[0]] = Session(each.api, "same", corpus(30, classes=classes), classes=classes)
            sessions[classes[0]].answer(2, count=5)

        def classes_of(name):
            (prediction,) = ok(sessions[name].post("/predict", texts=["goal comet"], wait=30))["predictions"]
            return list(prediction["probabilities"])

        with ThreadPoolExecutor(4) as threads:
            assert (
                list(threads.map(classes_of, [*sessions] * 20)) == [["sport", "food"], ["space", "food"]] * 20
            )
