import pytest

from deployment import Redis
from harness import Service


@pytest.fixture(scope="package")
def redis(tmp_path_factory):
    """With TLS and a password. Uncompressed, so that a text in its files can be found."""
    with Redis(tmp_path_factory.mktemp("redis"), tls=True, rdbcompression="no") as running:
        yield running


@pytest.fixture(scope="package")
def log(tmp_path_factory):
    return tmp_path_factory.mktemp("log") / "service.log"


@pytest.fixture(scope="package")
def victim(tmp_path_factory, redis, log):
    """A service that tests may harm, if they leave it working."""
    data = tmp_path_factory.mktemp("victim")
    with log.open("w") as file, Service(data, log=file, redis_url=redis.url, log_level="DEBUG") as running:
        yield running
