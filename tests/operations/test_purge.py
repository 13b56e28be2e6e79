"""Deleted text leaves the disk, whatever happens to the rewrite of the append-only file."""

import signal

import psutil
import pytest

from deployment import Redis, on_disk
from harness import eventually
from querist.store import purge as purging
from querist.store.layout import REWRITE_ATTEMPT, REWRITE_DUE
from querist.store.purge import ask_for_rewrite, purge


@pytest.fixture
def redis(tmp_path, monkeypatch):
    """It holds two texts, and its rewrites last until `finish`."""
    monkeypatch.setattr(purging, "LONGEST_PAUSE_SECONDS", 0)
    with Redis(tmp_path, aof_use_rdb_preamble="no", rdb_key_save_delay=60_000_000, hz=100) as running:
        running.client.mset({"first": "zebra", "second": "quokka", "kept": "heron"})
        yield running


def delete(redis, key):
    redis.client.delete(key)
    ask_for_rewrite(redis.client)


def kill_rewrite(redis):
    (child,) = psutil.Process(redis.process.pid).children()
    child.kill()


def finish(redis):
    redis.client.config_set("rdb-key-save-delay", 0)
    eventually(lambda: purge(redis.client) or not redis.client.exists(REWRITE_DUE, REWRITE_ATTEMPT))
    assert b"heron" in on_disk(redis.folder)


def test_a_rewrite_that_is_killed_is_repeated(redis):
    delete(redis, "first")
    for _ in range(2):
        eventually(lambda: purge(redis.client) or redis.client.info()["aof_rewrite_in_progress"])
        kill_rewrite(redis)
        eventually(lambda: not redis.client.info()["aof_rewrite_in_progress"])
    assert b"zebra" in on_disk(redis.folder)
    finish(redis)
    assert b"zebra" not in on_disk(redis.folder)


def test_a_rewrite_that_dies_with_redis_is_repeated(redis):
    delete(redis, "first")
    purge(redis.client)
    redis.process.send_signal(signal.SIGSTOP)  # so that it does not see its child die
    kill_rewrite(redis)
    redis.__exit__()
    redis.__enter__()
    redis.client.config_set("rdb-key-save-delay", 0)
    finish(redis)
    assert b"zebra" not in on_disk(redis.folder)


def test_a_rewrite_that_cannot_begin_is_tried_again(redis):
    (obstacle := redis.folder / "appendonlydir" / "appendonly.aof.2.incr.aof").mkdir()
    delete(redis, "first")
    for _ in range(3):
        purge(redis.client)
    assert redis.client.exists(REWRITE_DUE) and not redis.client.info()["aof_rewrites"]
    obstacle.rmdir()
    finish(redis)
    assert b"zebra" not in on_disk(redis.folder)


def test_a_deletion_during_a_rewrite_gets_another(redis):
    redis.client.config_set("rdb-key-save-delay", 30_000)
    delete(redis, "first")
    purge(redis.client)
    delete(redis, "second")
    finish(redis)
    assert b"zebra" not in on_disk(redis.folder) and b"quokka" not in on_disk(redis.folder)
    assert redis.client.info()["aof_rewrites"] == 2


def test_where_the_command_is_disabled_the_text_stays_due_until_redis_rewrites(tmp_path, caplog):
    with Redis(tmp_path, rename_command=("BGREWRITEAOF", "ITS-OWN"), aof_use_rdb_preamble="no") as redis:
        redis.client.mset({"first": "zebra", "kept": "heron"})
        delete(redis, "first")
        for _ in range(3):
            purge(redis.client)
        assert redis.client.exists(REWRITE_DUE)
        assert [each.levelname for each in caplog.records if "refused" in each.message] == ["WARNING"]
        redis.client.execute_command("ITS-OWN")
        finish(redis)
        assert b"zebra" not in on_disk(redis.folder)


def test_a_redis_without_an_append_only_file_is_not_given_one(tmp_path):
    with Redis(tmp_path, appendonly="no") as redis:
        delete(redis, "first")
        purge(redis.client)
        assert not redis.client.exists(REWRITE_DUE) and not redis.client.info()["aof_rewrites"]
