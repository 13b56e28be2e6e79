"""Repairs the private Redis's folder before each start. deploy/valkey/start.sh does the like in Compose."""

import logging
import mmap
import os
import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

log = logging.getLogger(__name__)
AOF_FOLDER = "appendonlydir"
BLOCK_BYTES = 2**16
MULTI, EXEC = b"*1\r\n$5\r\nMULTI\r\n", b"*1\r\n$4\r\nEXEC\r\n"
# Held in a file, and given up when something else has filled the disk. With that room Redis runs again, for
# exports and deletions. More would last longer, and be missed on small disks.
RESERVE_BYTES = 16 * 2**20


def prepare(folder: Path, server: str) -> None:
    for leftover in folder.glob("temp-*"):  # of a rewrite that was cut off; its text may be deleted later
        leftover.unlink(missing_ok=True)
    for file in (folder / AOF_FOLDER).glob("*.incr.aof"):
        cut_zeros(file)
        cut_open_transaction(file, server)
    _keep_reserve(folder / "reserve")


def cut_zeros(path: Path) -> None:
    """After a power cut a file can end in zeros, where its size reached the disk and its data did not.

    A whole command ends in a line feed, so this cuts none. Redis itself drops one that is left incomplete,
    which it never acknowledged.
    """
    with path.open("r+b") as file:
        size = end = file.seek(0, os.SEEK_END)
        while end:
            start = file.seek(max(0, end - BLOCK_BYTES))
            end = start + len(file.read(end - start).rstrip(b"\0"))
            if end > start:
                break
        if end < size:
            file.truncate(end)
            log.warning("Cut %d zero bytes off the end of %s.", size - end, path)


def cut_open_transaction(path: Path, server: str) -> None:
    """Cuts off a last script that was written only in part, and so was never acknowledged.

    The server would cut only its last command, and then take the next writes for the rest of that script.
    """
    if not path.stat().st_size:
        return
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if content.rfind(MULTI) <= (last_exec := content.rfind(EXEC)):
            return
        # Those bytes may be part of a value. The server, run under this name, says where the good part ends.
        report = subprocess.run(["redis-check-aof", path], executable=server, capture_output=True).stdout
        end = int(found[1]) if (found := re.search(rb"ok_up_to=(\d+)", report)) else -1
        if end <= last_exec or content[end : end + len(MULTI)] != MULTI:  # whole, or damaged further up
            return
    os.truncate(path, end)
    log.warning("Cut an unfinished write off the end of %s.", path)


def _keep_reserve(path: Path) -> None:
    free = shutil.disk_usage(path.parent).free
    if free < RESERVE_BYTES // 4:
        path.unlink(missing_ok=True)
    elif free > 4 * RESERVE_BYTES and not path.exists():
        with suppress(OSError):  # the disk filled meanwhile
            path.write_bytes(os.urandom(BLOCK_BYTES) * (RESERVE_BYTES // BLOCK_BYTES))
