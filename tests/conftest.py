import os
from itertools import count

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as in the workers

import pytest

from harness import Service, Session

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
