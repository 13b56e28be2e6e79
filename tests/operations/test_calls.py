"""A task's arguments and result on their way between the API and a worker."""

import asyncio
import random

import orjson
import pytest

from querist.errors import Conflict, NoModel
from querist.runtime.task_messages import pack_error, unpack_result
from querist.store import calls
from querist.store.calls import Answerer, Caller, PeerGone
from querist.store.connection import connect, connect_async

QUEUE = "queue-of-this-test"


def next_task(redis):
    return orjson.loads(redis.client.brpop([QUEUE])[1])["headers"]["id"]


def test_messages_longer_than_a_subscriber_may_fall_behind_arrive_whole(redis, monkeypatch):
    monkeypatch.setattr(calls, "PIECE_BYTES", 1_000)
    answerer = Answerer(connect(redis.url), redis.url)

    async def reverse_all():
        caller = Caller(connect_async(redis.url), redis.url)
        for size in (1, 999, 1_000, 1_001, 2_000, 100_000):
            message = random.Random(size).randbytes(size)
            work = asyncio.to_thread(lambda: answerer.answer(next_task(redis), lambda given: given[::-1]))
            result, _ = await asyncio.gather(caller.call("reverse", "session", QUEUE, message), work)
            assert result == message[::-1]
        await caller.aclose()

    usual = redis.client.config_get("client-output-buffer-limit")
    redis.client.config_set("client-output-buffer-limit", "pubsub 50000 0 0")
    try:
        asyncio.run(reverse_all())
    finally:
        redis.client.config_set(*usual.popitem())
    assert not redis.client.pubsub_channels("querist:calls:*")


def test_a_task_whose_caller_has_given_up_does_not_run(redis):
    async def give_up():
        caller = Caller(connect_async(redis.url), redis.url)
        call = asyncio.create_task(caller.call("task", "session", QUEUE, b"{}"))
        id = await asyncio.to_thread(next_task, redis)
        call.cancel()
        while redis.client.pubsub_channels(f"*{id}*"):
            await asyncio.sleep(0.01)
        return id

    with pytest.raises(PeerGone):
        Answerer(connect(redis.url), redis.url).answer(asyncio.run(give_up()), pytest.fail)


def test_an_error_keeps_its_kind_and_its_message():
    class Unheard(Conflict):
        pass

    for error, kind in ((NoModel(), NoModel), (Unheard("why"), Conflict)):
        with pytest.raises(kind) as caught:
            unpack_result(pack_error(error))
        assert (caught.type, str(caught.value)) == (kind, str(error))
