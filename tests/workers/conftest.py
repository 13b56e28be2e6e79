"""The workers' tasks and the API in this process, on a real Redis, so that a test decides what runs when."""

from itertools import count

import orjson
import pytest
from fastapi.testclient import TestClient

from deployment import Redis
from harness import KEY, Session, ok, unlabelled
from querist.runtime.settings import Settings
from querist.store import workers
from querist.store.layout import QUEUES
from querist_api.app import create_app
from querist_api.services import Services
from querist_workers import features, rounds
from querist_workers.cache import SessionCache
from querist_workers.context import Context

_numbers = count()


class Worker:
    def __init__(self, settings):
        self.context = Context(settings)
        self.context.name = f"worker.{next(_numbers)}"
        self.cache, self.store = SessionCache(self.context), self.context.store

    def next_task(self):
        """The name, session and id of the oldest message for this worker, if there is one."""
        workers.beat(self.store, "rounds", self.context.name, {})
        for queue in (workers.own_queue(self.context.name), *QUEUES.values()):
            if message := self.store.redis.rpop(queue):
                message = orjson.loads(message)
                (session,), *_ = orjson.loads(message["body"])
                return message["headers"]["task"].removeprefix("querist."), session, message["headers"]["id"]
        return None

    def run(self, name, session, id):
        if name == "round":
            rounds.run_rounds(self.context, self.cache, session, id)
        elif name == "plan_features":
            self.store.lease(session, name, id).release()
            features.plan(self.context, session)
        elif name in ("fit", "transform"):
            features.run_part(self.context, session, name, id)

    def drain(self):
        """Returns the names of the tasks that ran."""
        ran = []
        while task := self.next_task():
            self.run(*task)
            ran.append(task[0])
        return ran


@pytest.fixture(scope="package")
def settings(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis"), appendfsync="no") as redis:
        yield Settings(redis_url=redis.url, api_key=KEY, accept_data_loss=True)


@pytest.fixture(scope="package")
def api(settings):
    with TestClient(
        create_app(Services.connect(settings)), headers={"Authorization": f"Bearer {KEY}"}
    ) as api:
        yield api


@pytest.fixture
def new_worker(settings):
    Worker(settings).store.redis.flushdb()
    return lambda **changes: Worker(settings.model_copy(update=changes))


@pytest.fixture
def prepared(api):
    """Makes sessions whose features and first ranking that worker has made."""

    def make(worker, documents, **settings):
        session = Session(api, f"s{next(_numbers)}", **settings)
        session.truth = {each["id"]: each["label"] for each in documents}
        ok(session.post("/documents", documents=unlabelled(documents)))
        worker.drain()
        return session

    return make
