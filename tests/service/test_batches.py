"""Large writes and polls, which run as many short scripts."""

import asyncio

import pytest

from harness import corpus, ok, refusal
from querist.store import batches, labelling
from querist.store.labelling import Answer
from querist.store.layout import BATCHES, Keys
from querist.store.store import Store

SIZE = 2 * batches.PART_ITEMS + 1


class Killed(BaseException):
    pass


def with_store(service, action, scripts=10**6):
    """The store runs so many scripts and no more, as if its process were killed."""

    async def run():
        store, left = Store(f"unix://{service.data_dir}/redis/socket"), iter(range(scripts))
        run_script = store.script

        def dying(*arguments, **options):
            if next(left, None) is None:
                raise Killed
            return run_script(*arguments, **options)

        store.script = dying
        try:
            await action(store)
        finally:
            await store.aclose()

    asyncio.run(run())


@pytest.fixture
def large(new_session):
    return new_session(corpus(SIZE), strategy="random")


def test_a_large_request_is_stored_whole_or_not_at_all(large, service):
    answers = [{"id": id, "label": label} for id, label in large.truth.items()]
    refusal(large.post("/labels", annotator="ann", labels=[*answers, {"id": "x", "skip": True}]), 404, "'x'")
    assert not large.events()

    def send():
        body, headers = {"annotator": "ann", "labels": answers}, {"Idempotency-Key": "1"}
        return ok(large.api.post(large.path + "/labels", json=body, headers=headers))

    assert send() == {"accepted": SIZE}
    ok(large.post("/labels", annotator="ann", labels=[{"id": "d0-0", "retract": True}]))
    assert send() == {"accepted": SIZE}
    assert large.status()["labelled"] == SIZE - 1
    assert not service.redis.keys(Keys(large.id).batch + "*")


def test_a_killed_writer_leaves_all_or_nothing(large, service):
    keys, redis = Keys(large.id), service.redis

    def kill_after(scripts, annotator):
        answers = [Answer(id, "label", "food") for id in large.truth]
        with pytest.raises(Killed):
            with_store(service, lambda store: labelling.label(store, large.id, annotator, answers), scripts)

    def abandon():
        redis.eval(
            "if redis.call('EXISTS', KEYS[1]) == 1 then redis.call('HSET', KEYS[1], 'progressed', 0) end",
            1,
            keys.batch,
        )

    kill_after(2, "ann")  # before the commit
    assert not large.events()
    assert min(redis.pttl(keys.batch), redis.pttl(keys.batch_parts)) > 0
    large.label({"d0-0": "sport"}, "bob")  # others need not wait
    redis.delete(keys.batch, keys.batch_parts)  # as when they expire

    kill_after(4, "ann")  # committed, with one part applied
    ok(large.api.delete(f"{large.path}/documents/d0-{SIZE - 1}"))
    abandon()
    large.label({f"d0-{SIZE - 2}": "space"})  # the same annotator's next label comes after the batch
    assert large.status()["labelled"] == SIZE - 1
    assert [event["label"] for event in large.events()[-2:]] == ["food", "space"]

    del large.truth[f"d0-{SIZE - 1}"]
    before = len(large.events())
    kill_after(2, "cy")  # just committed: two parts are left of it
    abandon()
    with_store(service, batches.finish_abandoned)
    with_store(service, lambda store: batches.wait(store, keys))
    assert len(large.events()) == before + SIZE - 1
    assert not redis.sismember(BATCHES, large.id)


def test_a_large_poll_is_served_in_steps_and_leaves_no_demand(large, service):
    queries = large.poll(count=SIZE - 1)["queries"]
    ids = [query["id"] for query in queries]
    assert len(set(ids)) == SIZE - 1
    assert not service.redis.exists(Keys(large.id).demand)
    large.label({ids.pop(): "food"})
    assert (
        large.poll("bob")["queries"][0]["suggestion"] == "food"
    )  # from a ranking that leaves the leases out
    assert len(service.redis.hget(Keys(large.id).ranking, "rows")) // 4 < 32
    assert large.ids("bob", count=2) == list(large.truth.keys() - {query["id"] for query in queries})
    assert large.ids(count=SIZE, wait=0) == ids
    assert ok(large.post("/releases", annotator="ann")) == {"released": SIZE - 2}


def test_a_poll_passes_over_an_annotators_skips_only_once(large, service):
    ok(large.post("/labels", annotator="ann", labels=[{"id": id, "skip": True} for id in large.truth]))
    assert large.poll(wait=0)["empty_because"] == "only_skipped"
    keys = Keys(large.id)
    service.redis.hset(keys.votes, 5, "unreadable")  # a poll that looked at it again would fail
    assert large.poll(wait=0)["empty_because"] == "only_skipped"
    ok(large.post("/labels", annotator="ann", labels=[{"id": "d0-1", "retract": True}]))
    ok(large.post("/labels", annotator="bob", labels=[{"id": "d0-1", "skip": True}]))
    assert large.ids(wait=0) == ["d0-1"]


def test_long_documents_are_served_in_steps_too(new_session):
    documents = [{"id": str(n), "text": "soup", "metadata": {"note": "x" * 10**6}} for n in range(7)]
    session = new_session(documents, strategy="random")
    assert sorted(session.ids(count=10)) == list("0123456")
