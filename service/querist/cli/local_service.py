"""What `querist serve` runs: Redis, the workers and the API on one machine, and the sample session."""

import socket
import sys
from contextlib import ExitStack, suppress

from pydantic import SecretStr

from querist.cli.sample import sample_csv
from querist.client import Client
from querist.errors import Conflict, NotFound
from querist.runtime import processes
from querist.runtime.addresses import link_command, local_url
from querist.runtime.private_redis import make_portable, private_redis
from querist.runtime.settings import Settings
from querist.runtime.supervisor import Supervisor
from querist.store.preflight import check_redis

SAMPLE = "sample"


def serve(settings: Settings, sample: bool) -> None:
    with ExitStack() as stack:
        redis = None
        if settings.redis_url:
            check_redis(settings.redis())
        else:
            redis, redis_url = stack.enter_context(private_redis(settings.data_dir))
            private = {"redis_url": SecretStr(redis_url), "redis_dir": settings.data_dir.absolute() / "redis"}
            settings = settings.model_copy(update=private)
        _check_port(settings)
        key, supervisor = settings.root_key(), stack.enter_context(Supervisor())
        if redis:
            supervisor.start(redis)
            supervisor.until(lambda: processes.redis_outage(settings) is None)
            make_portable(settings.data_dir, settings.redis())
        supervisor.start(*processes.workers(settings, settings.workers))
        supervisor.start(processes.api(settings))

        url = local_url(settings)
        with Client(url, key, retry_seconds=0) as client:
            supervisor.until(client.is_ready)
            _greet(settings, url, client, sample)
        supervisor.watch()


def _check_port(settings: Settings) -> None:
    try:
        family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        socket.create_server((settings.host, settings.port), family=family).close()
    except OSError as error:
        raise Conflict(
            f"Cannot listen on {settings.host}:{settings.port}: {error.strerror}. Try --port."
        ) from None


def _greet(settings: Settings, url: str, client: Client, sample: bool) -> None:
    where = "QUERIST_API_KEY" if settings.api_key else settings.key_file
    lines = [f"Querist is serving at {url} (API docs at /docs). The API key is in {where}."]
    if sample and not (loaded := settings.data_dir / "sample-loaded").exists():  # so that it stays deleted
        _load_sample(client)
        loaded.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        loaded.touch()
    if sample or sys.stdout.isatty():  # a link is a secret, so it stays out of a service's log
        lines.append(f"Sign in, once, at {client.sign_in_link('admin')}")
    lines += f"For a new sign-in link, run: {link_command(settings)}", "Ctrl-C stops the service."
    print(*lines, sep="\n", flush=True)


def _load_sample(client: Client) -> None:
    from querist.formats import read_bytes

    with suppress(NotFound):
        if client.session(SAMPLE).status().documents:
            return
    documents = read_bytes(sample_csv(), filename="sample.csv").documents
    session = client.create_session(
        SAMPLE,
        sorted({str(document.label) for document in documents}),
        instructions="What is this message to a shop about? The messages are model-written.",
        finish={"accuracy": 0.95},
    )
    session.add([document.model_copy(update={"label": None}) for document in documents])
