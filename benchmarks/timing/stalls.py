"""What one caller's largest requests do to the polls of another session."""

import gzip
import time
from concurrent.futures import ThreadPoolExecutor

import orjson

from timing.rig import SENTIMENT, duration, row

DOCUMENTS, LABELS, QUERIES = 250_000, 100_000, 10_000


def stalls(rig):
    polled = rig.session("polled", rig.sentences(1_000), labels=20, features="terms")
    rig.drop("heavy")
    rig.client.create_session("heavy", SENTIMENT, features="terms")
    api, documents = rig.service.api, rig.sentences(DOCUMENTS)
    upload = orjson.dumps({"documents": [{"id": each["id"], "text": each["text"]} for each in documents]})
    given = [{"id": each["id"], "label": each["label"]} for each in documents[:LABELS]]
    labels = orjson.dumps({"annotator": "bulk", "labels": given})
    empties = gzip.compress(b"[" + b"{}," * 80_000_000 + b"{}]")
    explained = {"texts": [each["text"] for each in documents[:200]], "explain": True, "wait": 30}

    def post(path, **request):
        return api.post(f"/v1/sessions/heavy/{path}", **request).status_code

    def slow_reads():
        with ThreadPoolExecutor(8) as callers:
            return max(callers.map(lambda _: post("predict", json=explained), range(8)))

    def poll():
        started = time.perf_counter()
        rig.post(polled, "queries", annotator="poller")
        rig.post(polled, "predict", texts=["A fine film."])
        time.sleep(0.02)
        return time.perf_counter() - started - 0.02

    requests = {
        f"{DOCUMENTS:,} documents": lambda: post("documents", content=upload),
        f"{LABELS:,} labels": lambda: post("labels", content=labels),
        f"A poll for {QUERIES:,}": lambda: post("queries", json={"annotator": "bulk", "count": QUERIES}),
        "A gzip of 80 million empty objects": lambda: post("documents?filename=a.json.gz", content=empties),
        "Eight calls with 200 explanations each": slow_reads,
        "Deleting that session": lambda: api.delete("/v1/sessions/heavy").status_code,
    }
    for name, request in requests.items():
        with ThreadPoolExecutor(1) as caller:
            started, running, polls = time.perf_counter(), caller.submit(request), [poll()]
            while not running.done():
                polls.append(poll())
        took = duration(time.perf_counter() - started)
        row(name, f"{running.result()} after {took}", f"slowest poll and prediction {duration(max(polls))}")
