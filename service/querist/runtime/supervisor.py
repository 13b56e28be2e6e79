"""Runs child processes, restarts those that die, and leaves none behind."""

import ctypes
import logging
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from time import monotonic, sleep
from types import FrameType
from typing import Self

from querist.errors import Unavailable

log = logging.getLogger(__name__)
DRAIN_SECONDS = 10  # from SIGTERM to SIGKILL
RESTART_SECONDS = 1  # at least, between two starts of a child, so that one which cannot start does not spin
PR_SET_PDEATHSIG = 1


@dataclass
class Child:
    """A process that the supervisor starts, and starts again."""

    name: str
    command: Sequence[str]
    env: dict[str, str] | None = None
    keep_open: tuple[int, ...] = ()  # file descriptors that it inherits
    prepare: Callable[[], None] = lambda: None  # before each start
    _process: subprocess.Popen[bytes] | None = field(default=None, init=False)
    _started: float = field(default=0, init=False)

    @property
    def alive(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start(self) -> None:
        self.prepare()
        self._started = monotonic()
        self._process = subprocess.Popen(
            self.command,
            env=self.env,
            stdin=subprocess.DEVNULL,
            pass_fds=self.keep_open,
            process_group=0,  # Ctrl-C reaches only the supervisor, which stops the children in order
            preexec_fn=_die_with_parent if sys.platform == "linux" else None,
        )

    def restart_if_dead(self) -> None:
        if self._process and not self.alive and monotonic() > self._started + RESTART_SECONDS:
            with suppress(ProcessLookupError, PermissionError):  # what it has forked, such as Redis's rewrite
                os.killpg(self._process.pid, signal.SIGKILL)
            log.warning("%s ended with status %s, and is restarted.", self.name, self._process.returncode)
            self.start()

    def signal(self, number: int) -> None:
        if self._process:
            self._process.send_signal(number)

    def wait(self, deadline: float | None) -> None:
        try:
            if self._process:
                self._process.wait(deadline and max(0, deadline - monotonic()))
        except subprocess.TimeoutExpired:
            self.signal(signal.SIGKILL)
            self.wait(None)


def _die_with_parent() -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


class Stopped(Exception):
    """A signal asked the supervisor to stop."""


class Supervisor:
    def __init__(self) -> None:
        self._groups: list[Sequence[Child]] = []
        self._stopping = False

    def __enter__(self) -> Self:
        def stop(_number: int, _frame: FrameType | None) -> None:
            self._stopping = True

        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                signal.signal(number, stop)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        for group in reversed(self._groups):
            deadline = monotonic() + DRAIN_SECONDS
            for child in group:
                child.signal(signal.SIGTERM)
            for child in group:
                child.wait(deadline)
        return kind is Stopped

    def start(self, *group: Child) -> None:
        """Groups are stopped in reverse order."""
        self._groups.append(group)
        for child in group:
            child.start()

    def until(self, ready: Callable[[], bool]) -> None:
        """Waits for the start, during which a child's death is an error."""
        while not ready():
            for child in self._children():
                if not child.alive:
                    raise Unavailable(f"{child.name} could not start. Its own message is above.")
            self._pause()

    def watch(self) -> None:
        while True:
            for child in self._children():
                child.restart_if_dead()
            self._pause()

    def _children(self) -> list[Child]:
        return [child for group in self._groups for child in group]

    def _pause(self) -> None:
        sleep(0.05)
        if self._stopping:
            raise Stopped
