from uuid import uuid4

import pytest

from querist.endpoints.server import Server


@pytest.fixture
def server(fake):
    """Under a name of its own, since what a server refuses is remembered."""
    return Server(uuid4().hex, fake.url, "small", fake.key)
