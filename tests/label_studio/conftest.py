import pytest

from fake_label_studio import TOKEN, FakeLabelStudio
from harness import corpus, eventually, ok


class Linked:
    """A session that is connected to the fake."""

    def __init__(self, session, studio):
        self.session, self.studio, self.path = session, studio, session.path + "/label-studio"

    def put(self, **settings):
        usual = {"url": self.studio.url, "token": TOKEN, "queue": 4, "poll_seconds": 0.1}
        return self.session.api.put(self.path, json=usual | settings)

    def connect(self, **settings):
        ok(self.put(**settings))
        return self.synced()

    def state(self):
        return ok(self.session.api.get(self.path))

    def synced(self):
        """After a sync that began later than this call. The one before it may have been under way."""
        for _ in range(2):
            last = self.state()["last_sync"]
            eventually(lambda last=last: self.state()["last_sync"] != last, 30)
        return self

    def votes(self, task):
        return ok(self.session.get(f"/documents/{task['data']['doc_id']}"))["votes"]


@pytest.fixture
def studio():
    with FakeLabelStudio() as fake:
        yield fake


@pytest.fixture
def link(studio, new_session):
    def make(size=12, **settings):
        return Linked(new_session(corpus(size), **settings), studio)

    return make
