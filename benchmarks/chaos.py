"""Kills the service's processes while people label, upload and delete, and checks that nothing is lost.

PYTHONPATH=tests python benchmarks/chaos.py

First come single faults, each timed until a fresh query. Then come the kills, each as soon as a label has
been acknowledged since the last, so that they overlap with one another's recovery.
"""

import json
import math
import os
import random
import statistics
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Timer
from unittest.mock import patch

import click
import psutil

from faults.load import SECRET, Load
from faults.victims import API, BULK, EVERYTHING, PAUSE, REDIS, REWRITE, ROUNDS, Victims
from harness import Service, Session, corpus, eventually, ok
from querist.store.layout import REWRITE_DUE

# Per cent of the kills. Redis holds the data, and a Python process takes ten times as long to start again.
SHARES = {REDIS: 58, REWRITE: 25, API: 6, ROUNDS: 6, BULK: 4, EVERYTHING: 1}
TIMED = REDIS, API, ROUNDS, BULK, EVERYTHING, PAUSE
UPLOADERS = 3  # an upload that is cut off holds its session for a while
PAUSE_SECONDS = 6  # longer than any lease
TOLERANCE = 1e-3  # of a probability: the live model is updated step by step, the rebuilt one fitted at once


def time_recovery(victims, load, fault):
    """Seconds from the fault to a fresh query."""
    found = eventually(lambda: victims.find(fault))
    load.cues["label"].release(3)
    began, resume = time.monotonic(), Timer(PAUSE_SECONDS, found[0].resume)
    for victim in found:
        victim.suspend() if fault == PAUSE else victim.kill()
    if fault == PAUSE:
        resume.start()
    load.until_fresh()
    seconds = time.monotonic() - began
    if fault == PAUSE:
        resume.join()
    return seconds


def kill_in_mid_call(victims, load, fault, rng):
    """What was under way when the kill came; None if there was nobody to kill."""
    if not (found := victims.find(fault)):
        return None
    rewriting = found if fault == REWRITE else []
    if fault != REWRITE:  # which would be over by then
        aim = rng.choices(["label", "upload", "deletion", "rewrite"], [3, 2, 3, 2])[0]
        load.cues["label"].release(2)
        if aim == "rewrite":
            rewriting = victims.rewrite()
        elif aim != "label":
            load.cues[aim].release()
        time.sleep(rng.uniform(0, 0.3 if aim == "upload" else 0.03))
    with suppress(psutil.NoSuchProcess):
        during = [kind for kind in load.cues if kind in list(load.in_flight.values())]
        during += ["rewrite" for each in rewriting if each.status() != psutil.STATUS_ZOMBIE]
        if fault != REWRITE or "rewrite" in during:
            for victim in found:
                victim.kill()
            load.in_flight.clear()  # a call that outlasts this kill is only waiting
            return during
    return None


def kill_many(victims, load, kills, minutes, rng, work):
    left = Counter({fault: max(1, kills * share // 100) for fault, share in SHARES.items() if fault != REDIS})
    left[REDIS] = kills - left.total()
    done, during, deadline = Counter(), Counter(), time.monotonic() + 60 * minutes
    while (left := +left) and time.monotonic() < deadline:
        for failed in (each for each in work if each.done()):
            failed.result()
        acknowledged = len(load.labels)
        load.cues["label"].release()
        eventually(lambda acknowledged=acknowledged: len(load.labels) > acknowledged, 600)
        (fault,) = rng.choices(list(left), list(left.values()))
        if (under_way := kill_in_mid_call(victims, load, fault, rng)) is not None:
            left[fault] -= 1
            done[fault] += 1
            during.update(under_way)
            click.echo(f"{done.total()}. {fault}, during: {', '.join(under_way) or 'no call'}", err=True)
        else:
            time.sleep(0.3)
    return done, during


def distance_to_rebuilt(session):
    """The largest difference in a probability, from a session that is restored from the documents and log."""
    api, question = session.api, {"ids": list(session.truth), "wait": 30}
    ok(api.post("/v1/archives?id=rebuilt", content=session.get("/archive").content))
    models = []
    for path in (session.path, "/v1/sessions/rebuilt"):
        eventually(lambda path=path: ok(api.get(path))["ready"], 900)
        reply = eventually(
            lambda p=path: (got := ok(api.post(f"{p}/predict", json=question)))["fresh"] and got, 900
        )
        models.append([p for each in reply["predictions"] for p in each["probabilities"].values()])
    return max(abs(live - rebuilt) for live, rebuilt in zip(*models, strict=True))


def audit(service, load, scratch):
    """Each figure should be 0."""
    events = ok(load.session.get("/events", limit=100_000))["events"]
    logged, acknowledged = (
        Counter((e["annotator"], e["id"], e["label"]) for e in events),
        Counter(load.labels),
    )
    sessions = {each["id"] for each in ok(service.api.get("/v1/sessions"))["sessions"]}
    eventually(lambda: not service.redis.exists(REWRITE_DUE), 300)
    files = [path for path in service.data_dir.rglob("*") if path.is_file()]
    for line in load.wrong:
        click.echo(line, err=True)
    return {
        "labels_lost": (acknowledged - logged).total(),
        "labels_extra": (logged - acknowledged).total(),
        "documents_lost_or_extra": abs(len(load.session.truth) - load.session.status()["documents"]),
        "uploads_or_deletions_wrong": len(load.wrong),
        "deleted_sessions_back": len(sessions - {load.session.id, "deletions"}),
        "files_with_deleted_text": sum(SECRET.encode() in path.read_bytes() for path in files),
        "temporary_files_left": sum(path.is_file() for path in scratch.rglob("*")),
    }


@click.command(help=__doc__)
@click.option("--kills", default=1_000, type=click.IntRange(len(SHARES)))
@click.option("--minutes", default=math.inf, help="Stop killing after so long.")
@click.option("--timed", default=5, help="Single faults of each kind.")
@click.option("--annotators", default=20)
@click.option("--documents", default=12_000)
@click.option("--workers", default=2)
@click.option("--features", default="terms")
@click.option("--seed", default=0)
def main(kills, minutes, timed, annotators, documents, workers, features, seed):
    rng, recoveries, began = random.Random(seed), defaultdict(list), time.monotonic()
    with (
        tempfile.TemporaryDirectory() as data,
        tempfile.TemporaryDirectory() as scratch,
        patch.dict(os.environ, TMPDIR=scratch),
        Service(Path(data), workers, log=2, log_level="ERROR") as service,
        ThreadPoolExecutor(annotators + UPLOADERS + 1) as threads,
    ):
        load = Load(Session(service.api, "chaos", features=features))
        victims = Victims(service, load.session)
        load.add(corpus(documents))
        eventually(lambda: load.session.status()["ready"], 900)
        work = [
            threads.submit(load.delete),
            *(threads.submit(load.upload, f"u{n}") for n in range(UPLOADERS)),
        ]
        work += [
            threads.submit(load.annotate, f"a{n}", random.Random(rng.random())) for n in range(annotators)
        ]
        try:
            for fault in TIMED * timed:
                eventually(lambda: victims.all_at_work(workers), 300)
                recoveries[fault].append(time_recovery(victims, load, fault))
                click.echo(f"{fault}: {recoveries[fault][-1]:.1f} s", err=True)
            killed, during = kill_many(victims, load, kills, minutes, rng, work)
        finally:
            load.done.set()
        for each in work:
            each.result()
        eventually(lambda: victims.all_at_work(workers), 300)
        result = {
            "kills": killed,
            "kills_during": during,
            "acknowledged": {"labels": len(load.labels), **load.totals},
            "sent_again": +load.sent_again,
            "damage": audit(service, load, Path(scratch)),
            "distance_to_rebuilt": distance_to_rebuilt(load.session),
            "seconds_to_fresh": {
                fault: {"faults": len(times), "median": statistics.median(times), "worst": max(times)}
                for fault, times in recoveries.items()
            },
            "minutes": round((time.monotonic() - began) / 60, 1),
        }
    click.echo(json.dumps(result, indent=1))
    if any(result["damage"].values()) or result["distance_to_rebuilt"] > TOLERANCE:
        raise click.ClickException("The service did not come through intact.")


if __name__ == "__main__":
    main()
