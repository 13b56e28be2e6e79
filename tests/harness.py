"""Runs the real service for tests: `querist serve`, with its Redis and its Celery workers."""

import os
import random
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import httpx
import psutil

from querist.store.connection import connect

KEY = "key-for-tests"
TOPICS = {
    "sport": "goal match team coach league striker stadium referee season trophy",
    "food": "bread soup recipe oven garlic butter dinner spice noodle dessert",
    "space": "rocket orbit planet telescope astronaut comet launch galaxy lunar probe",
}
CLASSES = list(TOPICS)
FILLER = "today people often really quite another little early report story city group"
# Each is given once, and all lie below those that the system gives to outgoing connections.
PORTS = iter(random.Random().sample(range(20_000, 32_768), 5_000))


def corpus(size, seed=0, classes=CLASSES):
    """Generated documents with their true labels."""
    rng, documents = random.Random(seed), []
    for index in range(size):
        label = rng.choice(classes)
        words = rng.choices(TOPICS[label].split(), k=4) + rng.choices(FILLER.split(), k=4)
        words += rng.choices(TOPICS[rng.choice(CLASSES)].split(), k=1)
        rng.shuffle(words)
        documents.append({"id": f"d{seed}-{index}", "text": " ".join(words), "label": label})
    return documents


def unlabelled(documents):
    return [{name: value for name, value in each.items() if name != "label"} for each in documents]


def free_port():
    for port in PORTS:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise OSError("no port is free")


def eventually(check, seconds=90):
    """The first true result of `check`. The limit only ends a hang."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.03)
    return result


def environment(**settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("QUERIST_")}
    return inherited | {f"QUERIST_{name.upper()}": str(value) for name, value in settings.items()}


class Service:
    def __init__(self, data_dir, workers=1, log=None, python=sys.executable, **settings):
        self.python = python
        self.log = log  # an open file for its output
        self.data_dir, self.key, port = data_dir, KEY, free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.env = environment(api_key=KEY, port=port, data_dir=data_dir, workers=workers, **settings)
        self.api = self.client(KEY)
        self.process = None

    def client(self, key):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False)

    def __enter__(self):
        command = [self.python, "-m", "querist", "serve"]
        self.process = subprocess.Popen(command, env=self.env, stdout=self.log, stderr=self.log)
        eventually(self.is_ready)
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGINT)
        self.process.wait(60)

    def is_ready(self):
        assert self.process.poll() is None, "the service has ended"
        try:
            return self.api.get("/readyz").is_success
        except httpx.TransportError:
            return False

    def children(self, word=""):
        """The child processes with `word` in their command: "rounds", "bulk", "querist_api" or "-server"."""
        found = []
        for child in psutil.Process(self.process.pid).children():
            try:
                if word in " ".join(child.cmdline()):
                    found.append(child)
            except psutil.NoSuchProcess:
                continue
        return found

    @property
    def redis(self):
        return connect(self.env.get("QUERIST_REDIS_URL") or f"unix://{self.data_dir}/redis/socket")


class Session:
    """One session over plain HTTP. Its helpers insist on success; `get` and `post` return the response."""

    def __init__(self, api, id, documents=(), **settings):
        self.api, self.id, self.path = api, id, f"/v1/sessions/{id}"
        self.truth = {}
        ok(api.post("/v1/sessions", json={"id": id, "classes": CLASSES, "features": "terms"} | settings))
        if documents:
            self.add(documents)

    def get(self, path="", **params):
        return self.api.get(self.path + path, params=params)

    def post(self, path, **body):
        return self.api.post(self.path + path, json=body)

    def patch(self, **body):
        return self.api.patch(self.path, json=body)

    def status(self):
        return ok(self.get())

    def ready(self):
        status = eventually(lambda: ((status := self.status())["ready"] or status["error"]) and status)
        assert not status["error"]
        return status

    def add(self, documents):
        """Without their labels, which `answer` gives later."""
        self.truth |= {each["id"]: each.get("label") for each in documents}
        ok(self.post("/documents", documents=unlabelled(documents)))
        self.ready()

    def poll(self, annotator="ann", count=1, wait=30):
        return ok(self.post("/queries", annotator=annotator, count=count, wait=wait))

    def ids(self, annotator="ann", count=1, wait=30):
        return [query["id"] for query in self.poll(annotator, count, wait)["queries"]]

    def label(self, labels, annotator="ann"):
        listed = [{"id": id, "label": label} for id, label in labels.items()]
        return ok(self.post("/labels", annotator=annotator, labels=listed))

    def answer(self, turns, count=1, annotator="ann"):
        """Labels what is asked, truthfully, and returns the ids in order."""
        asked = []
        for _ in range(turns):
            ids = self.ids(annotator, count)
            self.label({id: self.truth[id] for id in ids}, annotator)
            asked += ids
        return asked

    def events(self):
        return ok(self.get("/events"))["events"]


def ok(response):
    assert response.is_success, response.text
    return response.json() if response.content else None


def refusal(response, status, *words):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    problem = response.json()
    assert problem["status"] == status
    for word in words:
        assert word in problem["detail"]
