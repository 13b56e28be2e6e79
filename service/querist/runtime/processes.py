"""The API and the workers as processes."""

import logging
import os
import sys
from collections.abc import Callable
from time import sleep
from typing import NoReturn

from pydantic import SecretStr

from querist.errors import Invalid, Unavailable
from querist.runtime.logs import configure_logs
from querist.runtime.settings import Settings, load_settings
from querist.runtime.supervisor import Child
from querist.store.layout import QUEUES
from querist.store.preflight import check_redis

log = logging.getLogger(__name__)
TUNING = {  # unless the operator has set them
    "OMP_NUM_THREADS": "1",  # a process a core; threads of BLAS would only fight over them
    "OPENBLAS_NUM_THREADS": "1",
    "TOKENIZERS_PARALLELISM": "false",
    "MALLOC_ARENA_MAX": "2",  # memory that one thread frees serves the others
    # A round's arrays reuse pages, instead of faulting in new ones.
    "MALLOC_MMAP_THRESHOLD_": str(16 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(32 * 2**20),
}


def api(settings: Settings) -> Child:
    return _child("The API", settings, "querist_api")


def worker(settings: Settings, queue: str) -> Child:
    return _child(f"A {queue} worker", settings, "querist_workers", queue)


def workers(settings: Settings, count: int) -> list[Child]:
    """That many for each queue."""
    return [worker(settings, queue) for queue in QUEUES for _ in range(count)]


def _child(name: str, settings: Settings, *module: str) -> Child:
    own = {
        f"QUERIST_{name.upper()}": value.get_secret_value() if isinstance(value, SecretStr) else str(value)
        for name, value in settings
        if value is not None
    }
    bars = {} if sys.stderr.isatty() else {"HF_HUB_DISABLE_PROGRESS_BARS": "1"}  # a log holds only JSON lines
    return Child(name, [sys.executable, "-P", "-m", *module], TUNING | bars | dict(os.environ) | own)


def become(child: Child) -> NoReturn:
    """Replaces this process, so that the libraries load with the child's environment."""
    os.execve(child.command[0], list(child.command), child.env or {})


def run_part(part: Callable[[Settings], None]) -> None:
    """Runs the API or a worker. It waits for a Redis that is away, and exits on one that is unsuitable."""
    try:
        settings = load_settings()
        configure_logs(settings.log_level)
        logged = ""
        while (outage := redis_outage(settings)) is not None:
            if outage != logged:
                log.warning("Waiting for Redis: %s", logged := outage)
            sleep(0.2)
    except Invalid as error:
        sys.exit(f"Error: {error}")
    part(settings)


def redis_outage(settings: Settings) -> str | None:
    """Why Redis cannot be reached, or None. Raises `Invalid` if it answers and is unsuitable."""
    try:
        check_redis(settings.redis())
    except Unavailable as error:
        return str(error)
    return None
