"""A Redis of the operator's own, and parts of the service that are started apart against it."""

import shutil
import subprocess
import sys
import sysconfig
from contextlib import contextmanager

import httpx
from prometheus_client.parser import text_string_to_metric_families

from harness import KEY, environment, eventually, free_port
from querist.runtime.private_redis import find_server
from querist.store.connection import RedisError, connect
from querist.store.durability import DURABLE, unchecked

PASSWORD = "p@ss/word"


class Redis:
    """Durable, on loopback and behind a password. `options` are the server's, with `_` for `-`."""

    def __init__(self, folder, tls=False, server=None, **options):
        self.folder, port = folder, free_port()
        self.url = f"redis://:p%40ss%2Fword@127.0.0.1:{port}/0"
        own = {"dir": folder, "bind": "127.0.0.1", "port": port, "requirepass": PASSWORD, "logfile": "log"}
        if tls:
            certificate, key = self_signed(folder)
            own |= {"port": 0, "tls-port": port, "tls-auth-clients": "no"}
            own |= {"tls-cert-file": certificate, "tls-key-file": key}
            self.url = self.url.replace("redis:", "rediss:") + f"?ssl_ca_certs={certificate}"
        self.server, self.options = server or find_server(), DURABLE | own
        self.client = connect(unchecked(self.url))
        self.with_options(**options)

    def with_options(self, **options):
        """For the next start."""
        self.options |= {name.replace("_", "-"): value for name, value in options.items()}
        self.command = [self.server, "--save", ""]
        for name, value in self.options.items():
            self.command += [f"--{name}", *(value if isinstance(value, tuple) else [str(value)])]
        return self

    def __enter__(self):
        self.process = subprocess.Popen(self.command)
        eventually(self.answers)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def answers(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        try:
            return self.client.ping()
        except RedisError:
            return False


def on_disk(folder):
    """What the append-only files in or below a folder hold."""
    try:
        return b"".join(path.read_bytes() for path in folder.rglob("*.aof"))
    except FileNotFoundError:  # a rewrite has just ended
        return on_disk(folder)


def self_signed(folder):
    certificate, key = folder / "redis.crt", folder / "redis.key"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=tests -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    return certificate, key


@contextmanager
def part(command, redis, **settings):
    """`querist api` or `querist worker`."""
    env = environment(api_key=KEY, redis_url=redis.url, **settings)
    process = subprocess.Popen([sys.executable, "-m", "querist", command], env=env)
    try:
        yield process
    finally:
        process.terminate()
        process.wait(60)


def is_ready(api):
    try:
        return api.get("/readyz").is_success
    except httpx.TransportError:
        return False


def samples(api):
    """The metrics, by name and then label values in the order of the labels' names."""
    return {
        (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in text_string_to_metric_families(api.get("/metrics").raise_for_status().text)
        for sample in family.samples
    }


def program(name):
    """Where `./run e2e` has put it, or on the PATH."""
    return shutil.which(name, path=sysconfig.get_path("scripts")) or shutil.which(name)
