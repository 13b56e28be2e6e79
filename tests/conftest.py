import os
from itertools import count

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as in the workers

import pytest

from fake_endpoint import FakeEndpoint
from harness import Service, Session, ok
from llm_sessions import SECRET, by_topic

_numbers = count()


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """Shared by the tests that do it no harm."""
    with Service(tmp_path_factory.mktemp("data")) as running:
        yield running


@pytest.fixture
def api(service):
    return service.api


@pytest.fixture
def new_session(api):
    """Makes sessions with ids of their own, on `terms` features unless told otherwise."""
    made = []

    def make(documents=(), **settings):
        made.append(Session(api, f"s{next(_numbers)}", documents, **settings))
        return made[-1]

    yield make
    for session in made:
        api.delete(session.path)


@pytest.fixture
def fake():
    """A server that demands a key, and labels the generated documents rightly."""
    with FakeEndpoint(by_topic, SECRET) as running:
        yield running


@pytest.fixture
def endpoint(api, fake):
    """The name under which that server is registered."""
    name = f"e{next(_numbers)}"
    ok(api.put(f"/v1/endpoints/{name}", json={"url": fake.url, "model": "org/small@2", "api_key": SECRET}))
    yield name
    api.delete(f"/v1/endpoints/{name}")
