"""Every strategy, endpoint, export and command, at 1,000 and at 100,000 documents."""

import subprocess
import time
from itertools import count
from urllib.parse import quote

import numpy as np

from querist.engine.methods import catalogue
from querist.engine.registry import LEARNERS, STRATEGIES
from querist.errors import Invalid
from timing.rig import duration, row, timed

SIZES = 1_000, 100_000


def median(action):
    """Of five calls, or just the first if it is slow."""
    first = timed(action)[0]
    return duration(first if first > 1 else np.median(timed(action, 5)))


def strategies(rig):
    """Those that work on the default learner and features."""
    every = [each["name"] for each in catalogue()["strategies"] if each["name"] not in ("auto", "find")]
    names = [name for name in every if STRATEGIES[name].needs in (None, *LEARNERS["auto"].offers)]
    figures = {name: [] for name in names}
    for size in SIZES:
        session = rig.client.session(rig.pool_session(size))
        for name in names:
            try:
                session.update(strategy=name)
            except Invalid:
                figures[name].append("refused")
                continue
            session.wait_until_ready()
            figures[name].append(duration(np.median(rig.turns(session.id, 9))))
        session.update(strategy="auto")
    for name, cells in figures.items():
        row(f"`{name}`", *cells)


def _interfaces(rig, id):
    path, session, numbers = f"/v1/sessions/{id}", rig.client.session(id), count()
    ids, texts = list(rig.truth[id])[:1_000], [each["text"] for each in rig.sentences(100)]
    added = []

    def get(tail):
        return lambda: rig.call("GET", path + tail)

    def add():
        new = [{"id": f"new-{next(numbers)}-{time.time()}", "text": text} for text in texts]
        added.extend(each["id"] for each in new)
        rig.post(id, "documents", documents=new)

    def batch():
        rig.post(id, "queries", annotator="batch", count=500, wait=30)
        rig.post(id, "releases", annotator="batch")

    def quality():
        rig.answer(id, rig.ask(id))
        rig.call("GET", path + "/quality")

    def client_turn():
        (query,) = session.queries("timer", wait=30).queries
        session.label("timer", {query.id: rig.truth[id][query.id]})

    def label_in_terminal():
        labelling = rig.command("label", id, "-a", "terminal", "-n", 1, stdin=subprocess.PIPE)
        labelling.communicate(b"1\n")
        assert labelling.returncode == 0

    def command(*arguments):
        return lambda: rig.run(*arguments)

    def restore():
        rig.run("restore", f"{id}.querist", "--id", "restored")
        rig.drop("restored")

    yield from {
        "Turn through the Python client": client_turn,
        "`GET S`": get(""),
        "`GET /v1/sessions`": lambda: rig.call("GET", "/v1/sessions"),
        "`GET /metrics`": lambda: rig.call("GET", "/metrics"),
        "`POST S/queries`, 500, and releasing them": batch,
        "`POST S/predict`, 100 sentences": lambda: rig.post(id, "predict", texts=texts),
        "`POST S/predict`, 1,000 ids": lambda: rig.post(id, "predict", ids=ids),
        "`POST S/predict`, one text, explained": lambda: rig.post(
            id, "predict", texts=texts[:1], explain=True
        ),
        "A turn, then `GET S/quality`": quality,
        "`GET S/review`": get("/review"),
        "`GET S/annotators`": get("/annotators"),
        "`GET S/events`": get("/events"),
        "`GET S/documents/{id}`": get(f"/documents/{quote(ids[0])}"),
        "`GET S/documents/{id}/history`": get(f"/documents/{quote(ids[0])}/history"),
        "`GET S/documents?search=`, a word that is nowhere": get("/documents?search=zzzzqq"),
        **{
            f"`GET S/labels`, {name}": get(f"/labels?format={name}")
            for name in ("jsonl", "csv", "label-studio", "doccano")
        },
        **{f"`GET S/predictions`, {name}": get(f"/predictions?format={name}") for name in ("jsonl", "csv")},
        "`GET S/table`, csv": get("/table?format=csv"),
        "`GET S/documents?like=`": get(f"/documents?like={quote(ids[0])}"),
        "`GET S/model`": get("/model"),
        "`querist list`": command("list"),
        **{f"`querist {name}`": command(name, id) for name in ("status", "quality", "review")},
        "`querist label`, one document": label_in_terminal,
        "`querist predict`, one text": command("predict", id, texts[0]),
        **{
            f"`querist export {name}`": command("export", id, name, "-o", "out")
            for name in ("labels", "predictions", "model")
        },
        "`querist backup`": command("backup", id),
        "`querist restore`": restore,
        "`POST S/documents`, 100, until ready": lambda: (add(), session.wait_until_ready()),
        "`DELETE S/documents/{id}`": lambda: rig.call("DELETE", f"{path}/documents/{added.pop()}"),
    }.items()
    for leftover in added:
        session.delete_document(leftover)


def interfaces(rig):
    figures = {}
    for size in SIZES:
        for name, action in _interfaces(rig, rig.pool_session(size)):
            figures.setdefault(name, []).append(median(action))
    for name, cells in figures.items():
        row(name, *cells)
