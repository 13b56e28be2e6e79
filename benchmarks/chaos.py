"""Kills and pauses the service's processes at random while annotators work, and checks that nothing is lost.

PYTHONPATH=tests python benchmarks/chaos.py
"""

import json
import random
import statistics
import tempfile
import time
import uuid
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event, Timer

import click
import httpx

from harness import CLASSES, Service, Session, corpus, eventually, ok, unlabelled
from querist.store.layout import WORKERS, Keys

VICTIMS = {"API": "querist_api", "bulk worker": "bulk", "Redis": "-server"}
OWNER, EVERYTHING, PAUSE = "round worker", "all at once", "paused round worker"
PAUSE_SECONDS = 6  # longer than any lease
THINK_SECONDS = 4  # on average, except in the rush before each fault
TOLERANCE = 1e-3  # of a probability: the live model is updated step by step, the rebuilt one fitted at once


class Team:
    """Annotators who repeat each call until it is acknowledged."""

    def __init__(self, session):
        self.session, self.acknowledged, self.retried = session, [], Counter()
        self.rush, self.done = Event(), Event()

    def insist(self, path, **body):
        def attempt():
            try:
                reply = self.session.api.post(self.session.path + path, json=body, headers=headers)
            except httpx.TransportError:
                reply = None
            if reply is not None and reply.status_code != 503:
                return ok(reply)
            failures.append(reply)
            time.sleep(0.2)
            return None

        headers, failures = {"Idempotency-Key": uuid.uuid4().hex}, []
        answer = eventually(attempt, 300)
        self.retried[path] += bool(failures)
        return answer

    def label(self, annotator, id, label):
        self.insist("/labels", annotator=annotator, labels=[{"id": id, "label": label}])
        self.acknowledged.append((annotator, id, label))

    def annotate(self, annotator, rng):
        while not self.done.is_set():
            self.rush.wait(rng.uniform(0, 2 * THINK_SECONDS))
            for query in self.insist("/queries", annotator=annotator)["queries"]:
                truth = self.session.truth[query["id"]]
                if rng.random() < 0.1:  # a slip, put right at once
                    self.label(annotator, query["id"], rng.choice([c for c in CLASSES if c != truth]))
                self.label(annotator, query["id"], truth)

    def upload(self, documents):
        self.session.truth |= {each["id"]: each["label"] for each in documents}
        self.insist("/documents", documents=unlabelled(documents))

    def until_fresh(self):
        """Labels a document, and returns once there is a query from a ranking that has learnt it."""
        fresh = False
        while not fresh:
            (query,) = self.insist("/queries", annotator="probe")["queries"]
            self.label("probe", query["id"], self.session.truth[query["id"]])
            fresh = self.insist("/queries", annotator="probe", wait=30)["fresh"]


def is_whole(service, workers):
    if not service.is_ready():
        return False
    beating = {int(name.rsplit(b".")[-1]) for name in service.redis.zrange(WORKERS, 0, -1)}
    return len(beating & {child.pid for child in service.children("querist_workers")}) == 2 * workers


def choose(service, session, fault, rng):
    if fault == EVERYTHING:
        return service.children()
    if fault in VICTIMS:
        return [rng.choice(service.children(VICTIMS[fault]))]
    owner = eventually(lambda: service.redis.get(Keys(session.id).owner))  # the worker whose loss hurts
    return [child for child in service.children() if child.pid == int(owner.split(b".")[-2])]


def strike(service, team, fault, rng):
    """Seconds from the fault to a fresh query."""
    victims = choose(service, team.session, fault, rng)
    team.rush.set()
    time.sleep(rng.uniform(0.03, 0.15))
    struck, resume = time.monotonic(), Timer(PAUSE_SECONDS, victims[0].resume)
    for victim in victims:
        victim.suspend() if fault == PAUSE else victim.kill()
    team.rush.clear()
    if fault == PAUSE:
        resume.start()
    team.until_fresh()
    seconds = time.monotonic() - struck
    if fault == PAUSE:
        resume.join()
    return seconds


def distance_to_rebuilt(session):
    """The largest difference in a probability, from a session that is restored from the documents and log."""
    api, question = session.api, {"ids": list(session.truth), "wait": 30}
    ok(api.post("/v1/archives?id=rebuilt", content=session.get("/archive").content))
    models = []
    for path in (session.path, "/v1/sessions/rebuilt"):
        eventually(lambda path=path: ok(api.get(path))["ready"], 900)
        reply = ok(api.post(f"{path}/predict", json=question))
        assert reply["fresh"]
        models.append([p for each in reply["predictions"] for p in each["probabilities"].values()])
    return max(abs(live - rebuilt) for live, rebuilt in zip(*models, strict=True))


@click.command(help=__doc__)
@click.option("--kills", default=100)
@click.option("--pauses", default=10)
@click.option("--annotators", default=20)
@click.option("--documents", default=12_000)
@click.option("--workers", default=2)
@click.option("--features", default="auto")
@click.option("--seed", default=0)
def main(kills, pauses, annotators, documents, workers, features, seed):
    rng, kinds = random.Random(seed), [OWNER, *VICTIMS, EVERYTHING, OWNER, "Redis", OWNER, "API", "Redis"]
    faults = (kinds * kills)[:kills] + [PAUSE] * pauses
    rng.shuffle(faults)
    recoveries = defaultdict(list)
    with (
        tempfile.TemporaryDirectory() as data,
        Service(Path(data), workers, log=2, log_level="ERROR") as service,
        ThreadPoolExecutor(annotators + 1) as threads,
    ):
        team = Team(Session(service.api, "chaos", features=features))
        team.upload(corpus(documents))
        eventually(lambda: team.session.status()["ready"], 900)
        work = [
            threads.submit(team.annotate, f"a{n}", random.Random(rng.random())) for n in range(annotators)
        ]
        try:
            for number, fault in enumerate(faults, 1):
                eventually(lambda: is_whole(service, workers), 300)
                work.append(threads.submit(team.upload, corpus(20, seed=number)))
                recoveries[fault].append(strike(service, team, fault, rng))
                click.echo(f"{number}. {fault}: {recoveries[fault][-1]:.1f} s", err=True)
        finally:
            team.done.set()
        for each in work:
            each.result()
        eventually(lambda: is_whole(service, workers), 300)
        events = ok(team.session.get("/events", limit=100_000))["events"]
        logged, acknowledged = (
            Counter((e["annotator"], e["id"], e["label"]) for e in events),
            team.acknowledged,
        )
        result = {
            "acknowledged": len(acknowledged),
            "sent_again": team.retried["/labels"],
            "lost": (Counter(acknowledged) - logged).total(),
            "extra": (logged - Counter(acknowledged)).total(),
            "documents_lost": len(team.session.truth) - team.session.status()["documents"],
            "distance_to_rebuilt": distance_to_rebuilt(team.session),
            "seconds_to_fresh": {
                fault: {"faults": len(times), "median": statistics.median(times), "worst": max(times)}
                for fault, times in recoveries.items()
            },
        }
    click.echo(json.dumps(result, indent=1))
    wrong = result["lost"] or result["extra"] or result["documents_lost"]
    if wrong or result["distance_to_rebuilt"] > TOLERANCE:
        raise click.ClickException("The service did not come through intact.")


if __name__ == "__main__":
    main()
