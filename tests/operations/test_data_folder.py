"""The private Redis's folder after a crash or a power cut."""

import os
import random
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from deployment import Redis
from harness import eventually
from querist.errors import Conflict
from querist.runtime import private_redis as private
from querist.runtime import redis_files
from querist.runtime.processes import redis_outage
from querist.runtime.redis_files import EXEC, MULTI
from querist.runtime.settings import Settings
from querist.store.connection import connect
from querist.store.layout import REWRITE_DUE
from querist.store.purge import purge

START = Path(__file__).parents[2] / "deploy" / "valkey" / "start.sh"


@contextmanager
def running(data_dir):
    """A client of the folder's Redis, which is then killed."""
    with private.private_redis(data_dir) as (server, url):
        server.start()
        try:
            eventually(lambda: not server.alive or redis_outage(Settings(redis_url=url)) is None)
            private.make_portable(data_dir, url)
            yield connect(url)
        finally:
            server.wait(deadline=1e-9)


def as_in_serve(folder):
    redis_files.prepare(folder, private.find_server())


def as_in_compose(folder):
    (folder / "valkey-check-aof").symlink_to(private.find_server())
    environment = {"PATH": f"{folder}:{os.defpath}", "REDIS_PASSWORD": "x", "REDIS_MEMORY": "1gb"}
    subprocess.run(["sh", START, "true"], cwd=folder, env=environment, check=True)


def command(*words):
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%b\r\n" % (len(word), word) for word in words)


PUSH = command(b"RPUSH", b"log", b"a label")
SCRIPT = MULTI + PUSH + PUSH + EXEC


@pytest.mark.parametrize(
    "torn", [b"", PUSH[:-5], MULTI + PUSH + PUSH[:-5]], ids=["none", "command", "script"]
)
def test_after_a_power_cut_every_acknowledged_write_stays(tmp_path, torn):
    labels = [b"one", b"ends in zeros\0\0"]
    with running(tmp_path) as redis:
        for label in labels:
            redis.rpush("log", label)
    (file,) = tmp_path.rglob("*.incr.aof")
    file.write_bytes(file.read_bytes() + torn + bytes(70_000))
    with running(tmp_path) as redis:
        redis.rpush("log", "later")
    with running(tmp_path) as redis:
        assert redis.lrange("log", 0, -1) == [*labels, b"later"]


@pytest.mark.parametrize("prepare", [as_in_serve, as_in_compose])
def test_repair_takes_what_was_never_acknowledged_and_nothing_else(tmp_path, prepare):
    rng, block, folder = random.Random(0), redis_files.BLOCK_BYTES, tmp_path / "appendonlydir"
    whole = SCRIPT + command(b"SET", b"vector", bytes(block))
    cases = [  # what stays, and what goes
        *((whole, bytes(zeros)) for zeros in (0, 1, block, 2 * block + 300)),
        *((whole, SCRIPT[: rng.randrange(len(MULTI), len(SCRIPT) - 2)] + bytes(3)) for _ in range(4)),
        (b"", bytes(5)),
        (whole + command(b"SET", b"id", MULTI) + PUSH, b""),
        (MULTI + b"damage" + PUSH + EXEC + MULTI + PUSH, b""),  # the server refuses this, and a person looks
    ]
    folder.mkdir()
    for number, (stays, goes) in enumerate(cases):
        (folder / f"{number}.incr.aof").write_bytes(stays + goes)
    (snapshot := folder / "1.base.rdb").write_bytes(b"a checksum may end in\0")
    (leftover := tmp_path / "temp-rewriteaof-bg-7.aof").write_text("deleted text")
    prepare(tmp_path)
    sizes = [(folder / f"{number}.incr.aof").stat().st_size for number in range(len(cases))]
    assert sizes == [len(stays) for stays, _ in cases]
    assert snapshot.read_bytes().endswith(b"\0") and not leftover.exists()


def test_a_snapshot_from_an_earlier_version_becomes_commands(tmp_path):
    (folder := tmp_path / "redis").mkdir()
    with Redis(folder) as old:
        old.client.set("label", "kept")
    assert list(folder.rglob("*.rdb"))
    with running(tmp_path) as redis:
        eventually(lambda: purge(redis) or not redis.exists(REWRITE_DUE))
        assert redis.get("label") == b"kept"
    assert not list(folder.rglob("*.rdb"))


def test_one_folder_serves_one_querist(tmp_path, monkeypatch):
    monkeypatch.setattr(private, "LOCK_SECONDS", 0)
    with running(tmp_path), pytest.raises(Conflict, match="Another Querist"), private.private_redis(tmp_path):
        pass
