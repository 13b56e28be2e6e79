"""Callers who repeat each call until it is acknowledged, and keep a record of what was."""

import time
import uuid
from collections import Counter
from itertools import count
from threading import Event, Lock, Semaphore

import httpx

from harness import CLASSES, corpus, eventually, ok, unlabelled

THINK_SECONDS = 4  # of an annotator, on average, unless called on
UPLOAD_DOCUMENTS = 1_200  # enough to be written in several steps
SECRET = "secret-to-delete"  # in every text that is deleted, and in no other


class Load:
    def __init__(self, session):
        self.session, self.api, self.done = session, session.api, Event()
        self.labels = []  # acknowledged: annotator, id, label
        self.totals, self.sent_again = Counter(), Counter()
        self.in_flight = {}  # the kinds of the calls under way, by their idempotency keys
        self.wrong = []  # what an upload or a deletion left that it should not
        self.cues = {"label": Semaphore(0), "upload": Semaphore(0), "deletion": Semaphore(0)}
        self._counting, self._numbers = Lock(), count(1)

    def call(self, kind, method, path, **body):
        def attempt():
            self.in_flight[key] = kind
            try:
                reply = self.api.request(method, path, json=body or None, headers={"Idempotency-Key": key})
            except httpx.TransportError:
                reply = None
            finally:
                self.in_flight.pop(key, None)
            if reply is None or reply.status_code == 503:
                failures.append(reply)
                return time.sleep(0.1)
            return [reply]

        key, failures = uuid.uuid4().hex, []
        (reply,) = eventually(attempt, 600)
        self._count(self.sent_again, kind, bool(failures))
        return None if failures and (method, reply.status_code) == ("DELETE", 404) else ok(reply)

    def _count(self, counter, kind, step):
        with self._counting:
            counter[kind] += step

    def poll(self, annotator, wait=0):
        return self.call("poll", "POST", f"{self.session.path}/queries", annotator=annotator, wait=wait)

    def label(self, annotator, id, label):
        answer = {"id": id, "label": label}
        self.call("label", "POST", f"{self.session.path}/labels", annotator=annotator, labels=[answer])
        self.labels.append((annotator, id, label))

    def add(self, documents):
        self.session.truth.update({each["id"]: each["label"] for each in documents})
        self.call("upload", "POST", f"{self.session.path}/documents", documents=unlabelled(documents))

    def annotate(self, annotator, rng):
        while not self.done.is_set():
            self.cues["label"].acquire(timeout=rng.uniform(0, 2 * THINK_SECONDS))
            for query in self.poll(annotator)["queries"]:
                truth = self.session.truth[query["id"]]
                if rng.random() < 0.1:  # a slip, put right at once
                    self.label(annotator, query["id"], rng.choice([c for c in CLASSES if c != truth]))
                self.label(annotator, query["id"], truth)

    def upload(self, name):
        """On each cue, a large upload with labels. It is checked, and deleted, after the next one."""
        documents = [each | {"text": f"{each['text']} {SECRET}"} for each in corpus(UPLOAD_DOCUMENTS)]
        documents[100:] = unlabelled(documents[100:])
        earlier, path = None, self._create(f"{name}-0")
        while self._wait_for("upload"):
            number = next(self._numbers)
            self.call("upload", "POST", f"{path}/documents", documents=documents)
            self.add(corpus(20, seed=number))
            self._count(self.totals, "large uploads", 1)
            if earlier:
                self._check_and_delete(earlier, UPLOAD_DOCUMENTS, events=100)
            earlier, path = path, self._create(f"{name}-{number}")
        if earlier:
            self._check_and_delete(earlier, UPLOAD_DOCUMENTS, events=100)
        self._check_and_delete(path, 0, events=0)

    def delete(self):
        """On each cue, deletes a few documents. Their session stays."""
        path = self._create("deletions")
        self.call("upload", "POST", f"{path}/documents", documents=unlabelled(corpus(20)))
        while not self.done.is_set():
            ids = [uuid.uuid4().hex for _ in range(4)]
            documents = [{"id": id, "text": f"{SECRET} {id}"} for id in ids]
            self.call("upload", "POST", f"{path}/documents", documents=documents)
            self._wait_for("deletion")
            for id in ids:
                self.call("deletion", "DELETE", f"{path}/documents/{id}")
                self.totals["documents deleted"] += 1
        self._check(path, 20, events=self.totals["documents deleted"])

    def until_fresh(self):
        """Labels a document, and returns once there is a query from a ranking that has learnt it."""
        fresh = False
        while not fresh:
            (query,) = self.poll("probe")["queries"]
            self.label("probe", query["id"], self.session.truth[query["id"]])
            fresh = self.poll("probe", wait=30)["fresh"]

    def _wait_for(self, kind):
        """False if the run ends before the cue comes."""
        while self.cues[kind].acquire(blocking=False):  # those that came while it was busy
            pass
        while not self.done.is_set():
            if self.cues[kind].acquire(timeout=0.2):
                return True
        return False

    def _create(self, id):
        self.call("other", "POST", "/v1/sessions", id=id, classes=CLASSES, features="terms")
        return f"/v1/sessions/{id}"

    def _check(self, path, documents, events):
        found = (
            self.call("other", "GET", path)["documents"],
            len(self.call("other", "GET", f"{path}/events?limit=100000")["events"]),
        )
        if found != (documents, events):
            self.wrong.append(f"{path} has {found} documents and events, not {documents, events}")

    def _check_and_delete(self, path, documents, events):
        self._check(path, documents, events)
        self.call("deletion", "DELETE", path)
        self._count(self.totals, "sessions deleted", 1)
