"""Commands that run the service."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from querist.errors import Unsupported

if TYPE_CHECKING:
    from querist.runtime.settings import Settings

_host = click.option("--host", help="Address to listen on.  [default: 127.0.0.1]")
_port = click.option("--port", type=click.IntRange(1, 65535), help="[default: 8000]")
_public_url = click.option("--public-url", metavar="URL", help="Where other people reach the service.")
_data_dir = click.option(
    "--data-dir", type=click.Path(file_okay=False, path_type=Path), help="Keeps data and key."
)


def _settings(**given: Any) -> "Settings":
    from querist.runtime.settings import load_settings

    if os.name != "posix":
        raise Unsupported("The service runs on Linux and macOS. On Windows, use WSL 2 or Docker.")
    return load_settings(**given)


@click.command()
@_host
@_port
@_public_url
@_data_dir
@click.option("--workers", type=click.IntRange(1), help="Of each kind.  [default: one a core, up to 4]")
@click.option(
    "--sample", is_flag=True, help="Load a sample session the first time, and print a sign-in link."
)
def serve(sample: bool, **given: Any) -> None:
    """Run the API, the workers and, without QUERIST_REDIS_URL, a private Redis."""
    from querist.cli import local_service
    from querist.runtime.logs import configure_logs

    settings = _settings(**given)
    configure_logs(settings.log_level)
    local_service.serve(settings, sample)


@click.command()
@_host
@_port
@_public_url
@_data_dir
def api(**given: Any) -> None:
    """Run one API replica, on the Redis at QUERIST_REDIS_URL."""
    from querist.runtime import processes

    processes.become(processes.api(_settings(**given)))


@click.command()
@click.option("--queue", type=click.Choice(["rounds", "bulk"]), help="Only this one.  [default: both]")
def worker(queue: str | None) -> None:
    """Run a worker process for each queue, on the Redis at QUERIST_REDIS_URL."""
    from querist.runtime import processes
    from querist.runtime.logs import configure_logs
    from querist.runtime.supervisor import Supervisor

    settings = _settings()
    if queue:
        processes.become(processes.worker(settings, queue))
    configure_logs(settings.log_level)
    processes.redis_outage(settings)  # raises if it is unfit; the workers wait for one that is only away
    with Supervisor() as supervisor:
        supervisor.start(*processes.workers(settings, 1))
        supervisor.watch()
