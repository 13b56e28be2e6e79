"""The service on an operator's Redis: a failover, the published ACL, and workers that are busy or fail."""

import re
import signal
import socket
import socketserver
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread

import pytest
import redis as redis_py

from deployment import PASSWORD, Redis, is_ready
from harness import Service, Session, corpus, environment, eventually, ok, refusal
from querist.store import primary
from querist.store.connection import connect
from querist.store.layout import BULK_QUEUE, CHANGES, REWRITE_DUE, WORKERS


class Address(socketserver.ThreadingTCPServer):
    """Like a DNS name or a balancer: new connections go to `port`, and open ones stay where they are."""

    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), None)
        self.port, self.url = port, f"redis://:p%40ss%2Fword@127.0.0.1:{self.server_address[1]}/0"
        Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()  # or its thread would go on polling the descriptor, and hold the next test's port
        self.server_close()

    def finish_request(self, client, _):
        def forward(source, target):
            source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with suppress(OSError):
                while data := source.recv(2**16):
                    target.sendall(data)
                target.shutdown(socket.SHUT_RDWR)

        with socket.create_connection(("127.0.0.1", self.port)) as server:
            Thread(target=forward, args=(server, client), daemon=True).start()
            forward(client, server)


class Node(Redis):
    """Its client also talks to it while it is a replica."""

    def __init__(self, folder, **options):
        folder.mkdir()
        super().__init__(folder, masterauth=PASSWORD, repl_diskless_sync_delay=0, **options)
        self.port = self.options["port"]
        self.client = redis_py.Redis.from_url(self.url, protocol=2)

    def follow(self, other):
        self.client.replicaof("127.0.0.1", other.port)
        eventually(lambda: self.client.info()["master_link_status"] == "up")

    def files(self):
        return b"".join(path.read_bytes() for path in self.folder.rglob("*.incr.aof"))


def test_the_service_follows_a_failover_behind_one_address(tmp_path):
    with (
        Node(tmp_path / "old") as old,
        Node(tmp_path / "new") as new,
        Address(old.port) as address,
        Service(tmp_path / "data", redis_url=address.url) as service,
    ):
        new.follow(old)
        session, processes = Session(service.api, "moved", corpus(60)), service.children()
        with ThreadPoolExecutor(8) as threads:  # so that the API has many connections open
            list(threads.map(lambda name: session.answer(2, annotator=name), "abcdefgh"))
        ok(session.post("/predict", texts=["axolotl recipe"], wait=30))
        assert old.client.wait(1, 5_000) == 1
        eventually(lambda: b"querist.predict" in new.files())
        assert b"axolotl" not in new.files()

        new.client.replicaof("NO", "ONE")
        old.follow(new)
        eventually(lambda: not is_ready(service.api), 10)
        refusal(service.api.get("/readyz"), 503, "replica")

        address.port = new.port
        eventually(lambda: is_ready(service.api), 10)
        with ThreadPoolExecutor(8) as threads:
            list(threads.map(lambda name: session.answer(2, annotator=name), "abcdefgh"))
        session.add(corpus(30, seed=1))
        assert len(session.events()) == 32 and ok(session.post("/predict", texts=["soup"], wait=30))["fresh"]
        eventually(lambda: new.client.pubsub_numsub(CHANGES) == [(CHANGES.encode(), 1)], 30)
        eventually(lambda: len(new.client.pubsub_channels("querist:presence:*")) == 2, 30)
        assert service.children() == processes


def test_no_connection_is_trusted_once_another_has_met_a_replica(tmp_path, monkeypatch):
    monkeypatch.setattr(primary, "TRUSTED_SECONDS", 600)
    with (
        Node(tmp_path / "old") as old,
        Node(tmp_path / "new") as new,
        Address(old.port) as address,
        connect(address.url) as client,
    ):
        pool = client.connection_pool
        busy = pool.get_connection()
        old.follow(new)
        with pytest.raises(primary.NotPrimary):
            client.ping()
        address.port = new.port
        pool.release(busy)
        assert client.set("moved", 1) and new.client.exists("moved")


@contextmanager
def published_acl(folder):
    """A Redis with the user that the manual prints, and that user's URL."""
    manual = (Path(__file__).parents[2] / "docs" / "deployment.md").read_text()
    (rules,) = re.findall(r"^user (querist .*)$", manual, re.MULTILINE)
    with Redis(folder, user=tuple(rules.split())) as redis:
        yield redis, f"redis://querist:PASSWORD@{redis.url.split('@')[1]}"


def test_the_published_acl_allows_all_that_the_service_does(tmp_path):
    with published_acl(tmp_path) as (redis, url), Service(tmp_path / "data", redis_url=url) as service:
        api, session = service.api, Session(service.api, "limited", corpus(40))
        session.answer(2, count=5)
        ok(session.post("/predict", texts=["soup"], explain=True, wait=30))
        ok(session.post("/models"))
        ok(api.post("/v1/sign-in-links", json={"role": "writer", "sessions": [session.id]}))
        for path in ("/quality", "/table", "/model", "/access", "/documents"):
            session.get(path).raise_for_status()
        ok(api.post("/v1/archives?id=copy", content=session.get("/archive").content))
        api.get("/metrics").raise_for_status()
        ok(api.delete(f"{session.path}/documents/d0-0"))
        ok(api.delete(session.path))
        eventually(lambda: not redis.client.exists(REWRITE_DUE))
        assert redis.client.info()["aof_rewrites"] and not redis.client.execute_command("ACL LOG")
        with pytest.raises(redis_py.exceptions.NoPermissionError):
            redis_py.Redis.from_url(url).flushall()


def test_a_call_that_is_under_way_survives_a_failover(tmp_path):
    with (
        Node(tmp_path / "old") as old,
        Node(tmp_path / "new") as new,
        Address(old.port) as address,
        Service(tmp_path / "data", redis_url=address.url) as service,
        ThreadPoolExecutor() as threads,
    ):
        new.follow(old)
        session, (worker,) = Session(service.api, "moved", corpus(30)), service.children("rounds")
        session.answer(1, count=6)
        ok(session.post("/models"))
        worker.send_signal(signal.SIGSTOP)
        try:
            call = threads.submit(session.post, "/predict", texts=["soup"], model=1)
            eventually(lambda: old.client.pubsub_channels("querist:calls:*"))
            new.client.replicaof("NO", "ONE")
            address.port = new.port
            old.client.replicaof("127.0.0.1", new.port)
        finally:
            worker.send_signal(signal.SIGCONT)
        assert ok(call.result(60))["model"] == 1


def test_a_worker_that_is_too_busy_for_its_heartbeat_is_waited_for(tmp_path):
    with Service(tmp_path) as service, ThreadPoolExecutor() as threads:
        session, workers = Session(service.api, "busy", corpus(30)), service.children("querist_workers")
        session.answer(1, count=6)
        ok(session.post("/models"))
        try:
            for worker in workers:
                worker.send_signal(signal.SIGSTOP)  # as when one of its threads keeps the GIL
            calls = [threads.submit(session.post, "/predict", texts=["soup"], model=m) for m in ("latest", 1)]
            time.sleep(8)
            assert is_ready(service.api) and not any(call.done() for call in calls)
        finally:
            for worker in workers:
                worker.send_signal(signal.SIGCONT)
        assert [ok(call.result())["model"] for call in calls] == ["latest", 1]


def test_a_worker_exits_with_0_only_when_it_was_asked_to(tmp_path):
    with Redis(tmp_path) as redis:
        command = [sys.executable, "-m", "querist", "worker", "--queue", "bulk"]
        for end, status in (
            (lambda worker: worker.terminate(), 0),
            (lambda _: redis.client.lpush(BULK_QUEUE, "no message of Celery's"), 1),
        ):
            with subprocess.Popen(command, env=environment(redis_url=redis.url)) as worker:
                try:
                    eventually(lambda: redis.client.zcard(WORKERS))
                    end(worker)
                    assert worker.wait(30) == status
                finally:
                    worker.kill()
