from itertools import count

import pytest

from fake_endpoint import FakeEndpoint, labelled
from harness import TOPICS, ok
from querist.endpoints.server import Server

SECRET = "sk-not-to-be-seen-0123456789"
_numbers = count()


def by_topic(text):
    return labelled(max(TOPICS, key=lambda name: sum(word in TOPICS[name].split() for word in text.split())))


@pytest.fixture
def fake():
    """A server that demands a key, and labels the generated documents rightly."""
    with FakeEndpoint(by_topic, SECRET) as running:
        yield running


@pytest.fixture
def server(fake):
    return Server(f"direct{next(_numbers)}", fake.url, "small", SECRET)


@pytest.fixture
def endpoint(api, fake):
    """The name under which that server is registered."""
    name = f"e{next(_numbers)}"
    ok(api.put(f"/v1/endpoints/{name}", json={"url": fake.url, "model": "org/small@2", "api_key": SECRET}))
    yield name
    api.delete(f"/v1/endpoints/{name}")
