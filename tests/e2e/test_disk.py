"""A data folder on a small disk, under the other server, and from one start to the next."""

import os
import random
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from deployment import is_ready, program
from fixtures.make import contents
from harness import CLASSES, Service, Session, corpus, environment, eventually, free_port, ok, refusal
from querist.runtime.private_redis import find_server
from querist.store.layout import REWRITE_DUE


@pytest.fixture
def small_disk(tmp_path):
    """96 MB, mounted in a namespace of its own, and reached through the process that holds it."""
    script = 'mount -t tmpfs -o size=96m small "$0" && echo mounted && exec cat'
    if not shutil.which("unshare"):
        pytest.skip("it needs Linux")
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this user may not mount")
        yield Path(f"/proc/{holder.pid}/root{tmp_path}")


def give(session):
    return session.post("/labels", annotator="ann", labels=[{"id": "d0-0", "label": "food"}])


def check_exports_work(session):
    assert len(session.get("/labels").raise_for_status().text.splitlines()) >= 1
    assert session.get("/archive").raise_for_status().content


def test_writes_stop_before_the_disk_is_full_and_a_deletion_frees_it(small_disk):
    rng = random.Random(0)
    with Service(small_disk / "data") as service:
        (redis,), kept, large = service.children("-server"), *(Session(service.api, id) for id in "ab")
        kept.add(corpus(20))
        ok(give(kept))
        for _ in range(200):
            documents = [{"text": "soup", "metadata": {"x": rng.randbytes(50_000).hex()}} for _ in range(10)]
            if not (reply := large.post("/documents", documents=documents)).is_success:
                break
        refusal(reply, 507, "disk", "nearly full")
        check_exports_work(kept)
        ok(service.api.delete(large.path))
        eventually(lambda: give(kept).is_success and not service.redis.exists(REWRITE_DUE))
        assert shutil.disk_usage(small_disk).used < 30 * 2**20 and service.children("-server") == [redis]


def test_a_disk_that_something_else_has_filled_still_exports_and_deletes(small_disk):
    with Service(small_disk / "data") as service:
        session, (redis,) = Session(service.api, "topics", corpus(20)), service.children("-server")
        ok(give(session))
        with suppress(OSError), (small_disk / "junk").open("wb", buffering=0) as junk:
            while True:
                junk.write(bytes(2**20))
        eventually(lambda: not redis.is_running() and give(session).status_code == 507)
        refusal(service.api.get("/readyz"), 503, "disk")
        check_exports_work(session)
        ok(service.api.delete(f"{session.path}/documents/d0-1"))
        eventually(lambda: not service.redis.exists(REWRITE_DUE))
        (small_disk / "junk").unlink()
        eventually(lambda: give(session).is_success and is_ready(service.api))


def test_a_data_folder_moves_between_valkey_and_redis(tmp_path):
    other = program("redis-server")
    if not other or "valkey" not in find_server():
        pytest.skip("it needs both servers")
    choose = "import sys, querist.runtime.private_redis as p; p.find_server = lambda: sys.argv[1]"
    run = "from querist.cli import main; main(['serve'])"
    before, flavours = None, []
    for turn, server in enumerate((find_server(), other, find_server())):
        service = Service(tmp_path)
        with subprocess.Popen([sys.executable, "-c", f"{choose}; {run}", server], env=service.env) as process:
            try:
                service.process = process
                eventually(service.is_ready)
                flavours.append(service.redis.info().get("server_name", "redis"))
                session = Session(service.api, "topics")
                assert before in (None, contents(service.api, "topics"))
                session.add(corpus(20, seed=turn))
                ok(service.api.delete(f"{session.path}/documents/d{turn}-0"))
                eventually(lambda service=service: not service.redis.exists(REWRITE_DUE))
                ok(service.api.post("/v1/sign-in-links", json={"role": "monitor"}))
                session.label(dict.fromkeys(session.ids(count=3), CLASSES[0]))  # after the rewrite
                before = contents(service.api, "topics")
            finally:
                process.send_signal(signal.SIGINT)
    assert flavours == ["valkey", "redis", "valkey"]


def test_the_greeting_shows_a_command_that_works_and_a_deleted_sample_stays_deleted(tmp_path):
    port, bare = free_port(), environment() | {"PATH": os.defpath}
    command = [sys.executable, "-m", "querist", "serve", "--sample", "--port", str(port), "--workers", "1"]
    command += ["--data-dir", "my data"]
    for expected in (204, 404):
        with subprocess.Popen(command, env=bare, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as serve:
            try:
                shown = next(line for line in serve.stdout if "run: " in line).partition("run: ")[2].strip()
                link = subprocess.check_output(shown, shell=True, env=bare, cwd="/", text=True)
                with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as api:
                    assert ok(api.get("/v1/sign-in"))["command"] == shown
                    key = ok(api.post("/v1/sign-in", json={"token": link.split("=")[1].strip()}))["key"]
                    deleted = api.delete("/v1/sessions/sample", headers={"Authorization": f"Bearer {key}"})
                    assert deleted.status_code == expected
            finally:
                serve.send_signal(signal.SIGINT)
