"""A running service, the corpora, and a stopwatch."""

import gzip
import http.client
import re
import subprocess
import sys
import time
import zlib
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import orjson
import psutil

from harness import eventually
from querist import Client
from querist.errors import NotFound

SENTIMENT = ["neg", "pos"]
LABELS_IN = 200


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def timed(action, repeats=1):
    """Seconds of each call."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - started)
    return np.array(seconds)


def duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.{1 if seconds < 0.1 else 0}f} ms"


def spread(seconds):
    return f"median {duration(np.median(seconds))}, p99 {duration(np.percentile(seconds, 99))}"


def split_sentences(documents):
    for each in documents:
        for number, text in enumerate(re.split(r"(?<=[.!?])\s+", each["text"])):
            if text.strip():
                yield {"id": f"{each['id']}.{number}", "text": text, "label": each.get("label")}


class Rig:
    def __init__(self, service, data, scratch, texts="reviews"):
        self.texts = texts
        self.service, self.data, self.scratch = service, data, scratch
        self.client = Client(service.url, service.key)
        self.truth = {}
        self._http = http.client.HTTPConnection(service.url.removeprefix("http://"))

    def read(self, name):
        with gzip.open(self.data / f"{name}.jsonl.gz") as lines:
            return [orjson.loads(line) for line in lines]

    @cached_property
    def reviews(self):
        """Half of the reviews have no label; for timing, any fixed answer will do."""
        found = self.read("raw/imdb_100k")
        classes = sorted({each["label"] for each in found} - {None})
        labels = dict(zip(classes, SENTIMENT, strict=True))
        return [
            {
                "id": each["id"],
                "text": each["text"],
                "label": labels.get(each["label"], SENTIMENT[zlib.crc32(each["id"].encode()) % 2]),
            }
            for each in found
        ]

    @cached_property
    def documents(self):
        """What the pools are made of."""
        return self.reviews if self.texts == "reviews" else self.sentences(len(self.reviews))

    def sentences(self, count):
        return list(islice(split_sentences(self.reviews), count))

    def call(self, method, path, body=None):
        """Over the standard library's client, which adds least to the time."""
        headers = {"Authorization": f"Bearer {self.service.key}"}
        try:
            self._http.request(method, path, body and orjson.dumps(body), headers)
            reply = self._http.getresponse()
        except ConnectionError:  # closed while idle
            self._http.close()
            return self.call(method, path, body)
        content = reply.read()
        assert reply.status < 300, content
        return content

    def post(self, session, path, **body):
        return orjson.loads(self.call("POST", f"/v1/sessions/{session}/{path}", body))

    def command(self, *arguments, **options):
        program = Path(sys.executable).with_name("querist")
        env = self.service.env | {"QUERIST_URL": self.service.url}
        return subprocess.Popen(
            [program, *map(str, arguments)],
            env=env,
            cwd=self.scratch,
            **{"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | options,
        )

    def run(self, *arguments):
        assert self.command(*arguments).wait() == 0, arguments

    def drop(self, id):
        try:
            self.client.session(id).delete()
        except NotFound:
            return

    def session(self, id, documents, labels=LABELS_IN, wait=True, **settings):
        """A ready session with at least so many labels. One that a kept folder has is used again."""
        self.truth[id] = {each["id"]: each["label"] for each in documents}
        classes = sorted(set(self.truth[id].values()))
        if id not in {each.id for each in self.client.sessions()}:
            self.client.create_session(id, classes, **settings)
        session = self.client.session(id)
        if session.status().documents < len(documents):
            session.add({"id": each["id"], "text": each["text"]} for each in documents)
        if wait:
            self.label_up_to(id, labels)
        return id

    def label_up_to(self, id, labels):
        missing = labels - self.client.session(id).wait_until_ready().labelled
        while missing > 0:
            missing -= self.answer(id, self.ask(id, min(missing, max(10, labels // 50))))

    def pool_session(self, size):
        return self.session(f"pool-{size}", self.documents[:size])

    def ask(self, session, count=1):
        reply = self.post(session, "queries", annotator="timer", count=count, wait=30)
        assert reply["fresh"]
        return [query["id"] for query in reply["queries"]]

    def answer(self, session, ids):
        labels = [{"id": id, "label": self.truth[session][id]} for id in ids]
        return self.post(session, "labels", annotator="timer", labels=labels)["accepted"]

    def turns(self, session, count=200):
        """Seconds from posting one label to holding a fresh query. The labels are then taken back."""
        asked = self.ask(session)

        def turn():
            self.answer(session, asked[-1:])
            asked.extend(self.ask(session))

        timed(turn, 3)
        seconds = timed(turn, count)
        self.post(session, "releases", annotator="timer")
        self.post(session, "labels", annotator="timer", labels=[{"id": id, "retract": True} for id in asked])
        self.ask(session)
        return seconds

    def restart_round_workers(self):
        old = self.service.children("rounds")
        for worker in old:
            worker.terminate()
        psutil.wait_procs(old)
        eventually(lambda: len(self.service.children("rounds")) == len(old) and self.service.is_ready())
        time.sleep(3)

    def gigabytes(self):
        """Of all the service's processes, with shared pages counted once."""
        processes = [psutil.Process(self.service.process.pid), *self.service.children()]
        return sum(process.memory_full_info().pss for process in processes) / 1e9
