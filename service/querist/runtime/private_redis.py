"""The Redis that `querist serve` brings: on a unix socket, in a locked data folder, syncing every write."""

import os
import re
import shutil
import subprocess
import sysconfig
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock, Timeout

from querist.engine.migrations import FORMAT_VERSION
from querist.errors import Conflict, Unavailable
from querist.runtime import redis_files
from querist.runtime.supervisor import Child
from querist.store.connection import connect
from querist.store.durability import DURABLE
from querist.store.preflight import check_format
from querist.store.purge import ask_for_rewrite

LOCK_SECONDS = 2  # for the processes of a service that was just killed to go
PLAIN_PATH = re.compile(r"[\w./-]{1,90}", re.ASCII)  # a socket's path is limited, and goes into URLs


def find_server() -> str:
    folders = os.pathsep.join((sysconfig.get_path("scripts"), *os.get_exec_path()))
    for path in filter(
        None, (shutil.which(name, path=folders) for name in ("valkey-server", "redis-server"))
    ):
        version = re.search(
            r"v=(\d+)", subprocess.run([path, "--version"], capture_output=True, text=True).stdout
        )
        if version and int(version[1]) >= 7:
            return path
    raise Unavailable(
        "No valkey-server or redis-server 7+ is on PATH. Install one (`apt install redis-server`, "
        "`brew install valkey` or `conda install -c conda-forge valkey-server`), or set QUERIST_REDIS_URL."
    )


@contextmanager
def private_redis(data_dir: Path) -> Iterator[tuple[Child, str]]:
    """The server, not yet started, and its URL."""
    server, folder, marker = find_server(), data_dir.absolute() / "redis", data_dir / "format"
    if marker.exists():
        check_format(marker.read_text().strip(), f"The folder {data_dir}")
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    with _locked(data_dir) as lock, tempfile.TemporaryDirectory(prefix="querist-") as spare:
        _mark_format(marker)
        socket = folder / "socket"
        if not PLAIN_PATH.fullmatch(str(socket)):
            (link := Path(spare, "redis")).symlink_to(folder)
            socket = link / "socket"
        options = DURABLE | {
            "dir": folder,
            "port": 0,
            "unixsocket": socket,
            "unixsocketperm": 700,
            "save": "",
            "logfile": "log",
            "loglevel": "warning",
            "aof-use-rdb-preamble": "no",  # Redis and Valkey read each other's commands, but not snapshots
            "auto-aof-rewrite-min-size": "256mb",
        }
        command = [server, *(part for name, value in options.items() for part in (f"--{name}", str(value)))]
        # The server shares the lock, so the folder stays locked for as long as either process lives.
        name, prepare = f"Redis (see {folder / 'log'})", partial(redis_files.prepare, folder, server)
        yield Child(name, command, keep_open=(lock,), prepare=prepare), f"unix://{quote(str(socket))}"


def make_portable(data_dir: Path, url: str) -> None:
    """Has a snapshot that an earlier version left in the append-only file rewritten as commands."""
    if any((data_dir / "redis" / redis_files.AOF_FOLDER).glob("*.base.rdb")):
        with connect(url) as redis:
            ask_for_rewrite(redis)


def _mark_format(marker: Path) -> None:
    """Whole or not at all, and not again if it is there: the disk may be full."""
    if not marker.exists() or marker.read_text().strip() != str(FORMAT_VERSION):
        with (draft := marker.with_suffix(".new")).open("w") as file:
            print(FORMAT_VERSION, file=file, flush=True)
            os.fsync(file)
        draft.replace(marker)


@contextmanager
def _locked(data_dir: Path) -> Iterator[int]:
    """A copy of the lock's descriptor, for the server: filelock closes its own in a child process."""
    descriptors: list[int] = []
    lock = FileLock(data_dir / "lock", LOCK_SECONDS, on_acquired=lambda own: descriptors.append(os.dup(own)))
    try:
        held = lock.acquire()
    except Timeout:
        raise Conflict(f"Another Querist is using {data_dir}. Stop it, or give another --data-dir.") from None
    with held, os.fdopen(descriptors[0]) as copy:
        yield copy.fileno()
