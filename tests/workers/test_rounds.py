from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Event

import numpy as np
import pytest

from harness import corpus, eventually, ok
from querist.engine.prediction_task import PredictRequest
from querist.errors import Conflict
from querist.quality.labels.review import review_page
from querist.runtime.celery_app import NotWarm
from querist.sessions.history import DEPTH
from querist.store import notifications, workers
from querist.store.layout import Keys
from querist_workers import assessing, predicting, rounds
from querist_workers.sweeper import Sweeper


def turns(worker, session, count):
    for _ in range(count):
        session.answer(1)
        assert worker.drain() == ["round"]


def ranking(worker, session):
    return worker.store.redis.hmget(Keys(session.id).ranking, "worker", "seq")


def test_labels_share_one_round_which_ends_when_they_are_learnt(new_worker, prepared):
    session = prepared(worker := new_worker(), corpus(40))
    for id in session.ids(count=5):
        session.label({id: session.truth[id]})
    assert worker.drain() == ["round"]
    assert ranking(worker, session)[1] == b"5"
    assert not worker.store.redis.hgetall(Keys(session.id).work_leases)


def test_a_round_that_hangs_loses_its_lease_at_the_deadline_and_cannot_publish(
    new_worker, prepared, monkeypatch
):
    hung, other = new_worker(deadline_seconds=0.05), new_worker()
    session, entered, resume, run_round = prepared(hung, corpus(40)), Event(), Event(), rounds.run_round

    def hang_once(*arguments, **options):
        if not entered.is_set():
            entered.set()
            resume.wait(90)
        return run_round(*arguments, **options)

    def taken_over():
        Sweeper(hung.context, "rounds").beat()  # its worker lives on
        workers.sweep(other.store)
        return "round" in other.drain()

    monkeypatch.setattr(rounds, "run_round", hang_once)
    session.answer(1)
    with ThreadPoolExecutor() as threads:
        try:
            running = threads.submit(hung.run, *hung.next_task())
            entered.wait(90)
            eventually(taken_over, 30)
            turns(other, session, 1)
        finally:
            resume.set()
        running.result()
    assert ranking(other, session) == [other.context.name.encode(), b"2"]
    assert not session.status()["error"]


def test_a_long_poll_is_woken_by_the_round(new_worker, prepared, monkeypatch):
    monkeypatch.setattr(notifications, "RECHECK_SECONDS", 60)
    session = prepared(worker := new_worker(), corpus(60))
    session.answer(1)
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(session.poll, wait=30)
        eventually(lambda: session.api.app.state.services.long_polls)
        with pytest.raises(TimeoutError):
            waiting.result(0.2)
        worker.drain()
        assert waiting.result(20)["fresh"]  # the limit only ends a hang, before `wait` would


def test_a_cold_worker_reads_the_history_and_refits_none_of_it(new_worker, prepared):
    session = prepared(first := new_worker(), corpus(60))
    turns(first, session, DEPTH + 3)
    assert first.store.redis.hlen(Keys(session.id).history) == DEPTH + 1
    workers.leave(first.store, "rounds", first.context.name)
    turns(cold := new_worker(), session, 1)
    snapshot = cold.cache.snapshot(session.id)
    history = snapshot.state.history
    history.learner = replace(history.learner, fit=None)
    past = predicting.past_predictions(snapshot, 7)
    assert [each["labels"] for each in past] == list(range(5, DEPTH + 5))
    warm = predicting.past_predictions(first.cache.snapshot(session.id), 7)
    for read, fitted in zip(past[:-1], warm[1:], strict=True):
        assert read["probabilities"] == pytest.approx(fitted["probabilities"], abs=1e-5)


def test_the_oldest_sessions_are_evicted_and_the_history_counts(new_worker, prepared):
    worker = new_worker()
    old, new = (prepared(worker, corpus(60, seed)) for seed in range(2))
    for session in (old, new):
        turns(worker, session, 5)
    features = sum(worker.cache.snapshot(each.id).features.nbytes for each in (old, new))
    worker.cache.evict()
    assert worker.cache.snapshot(old.id) and worker.cache.snapshot(new.id)

    worker.context.settings.warm_megabytes = (features + 1) / 2**20
    worker.cache.evict()
    with pytest.raises(NotWarm):
        worker.cache.snapshot(old.id)
    assert [ranking(worker, each)[0] for each in (old, new)] == [None, worker.context.name.encode()]
    turns(worker, old, 1)
    assert old.poll()["fresh"]


def test_a_download_keeps_its_model_or_breaks_off(new_worker, prepared):
    session = prepared(worker := new_worker(), corpus(60))

    def part(worker, pin):
        snapshot = worker.cache.pinned(session.id, session.status()["version"], pin, hold=True)
        result = predicting.predict_latest(worker.context, snapshot, PredictRequest(rows=list(range(60))))
        return result.pin, np.frombuffer(result.predicted.proba)

    turns(worker, session, 6)
    pin, before = part(worker, None)
    turns(worker, session, 6)
    assert not np.allclose(part(worker, None)[1], before)
    workers.leave(worker.store, "rounds", worker.context.name)
    turns(other := new_worker(), session, 1)
    assert part(other, pin)[1] == pytest.approx(before, abs=1e-5)

    ok(session.post("/documents", documents=corpus(200, seed=1)))  # the features are fitted anew
    ok(session.patch(learner="svm"))
    other.drain()
    assert part(other, pin)[1] == pytest.approx(before, abs=1e-5)
    workers.leave(other.store, "rounds", other.context.name)
    session.label({"d0-0": "food"}, "bob")
    (third := new_worker()).drain()
    with pytest.raises(Conflict, match="replaced"):
        part(third, pin)


def test_a_change_of_learner_draws_the_whole_curve_anew(new_worker, prepared):
    worker = new_worker()
    changed, always = (prepared(worker, corpus(80), learner=learner) for learner in ("knn", "naive-bayes"))

    def curve(session):
        worker.drain()
        return assessing.report(worker.context, worker.cache.snapshot(session.id), 60)["curve"]

    for session in (changed, always):
        for start in range(0, 40, 10):
            session.label(dict(list(session.truth.items())[start : start + 10]))
    before = curve(changed)
    ok(changed.patch(learner="naive-bayes"))
    assert before != curve(changed) == curve(always)
    ok(always.patch(learner={"name": "naive-bayes", "smoothing": 500}))  # on the same features
    assert curve(always)[:-1] != curve(changed)[:-1]


def test_a_steady_feed_is_seldom_refitted_and_progress_never_falls(new_worker, prepared):
    session, ran, done = prepared(worker := new_worker(), corpus(20)), [], []
    for document in corpus(60, seed=1):
        ok(session.post("/documents", documents=[{"text": document["text"]}]))
        while task := worker.next_task():
            done += [progress["done"]] if (progress := session.status()["progress"]) else []
            worker.run(*task)
            ran.append(task[0])
        assert session.status()["ready"]
    assert 3 < ran.count("fit") < 8
    assert done == sorted(done) and done[-1] > 60


def test_an_unchanged_session_answers_review_and_quality_without_new_work(new_worker, prepared, monkeypatch):
    worker, computed = new_worker(), []
    session = prepared(worker, corpus(30))
    monkeypatch.setattr(assessing, "review_page", lambda *given: computed.append(1) or review_page(*given))
    for changes, id in enumerate(["d0-0", "d0-1"], start=1):
        session.label({id: session.truth[id]})
        worker.drain()
        snapshot = worker.cache.snapshot(session.id)
        assert assessing.review(snapshot, 20, 0) == assessing.review(snapshot, 20, 0)
        assert len(computed) == changes
        assessing.report(worker.context, snapshot, seconds=99)
        assert ok(session.get("/quality"))["labels"] == changes  # no worker answers calls here
