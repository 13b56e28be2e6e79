"""50 annotators in 10 sessions, each labelling a fresh query as soon as it arrives."""

import asyncio
import re
import time
from collections import Counter

import numpy as np
import orjson
from prometheus_client.parser import text_string_to_metric_families

from timing.rig import duration, row, spread

SESSIONS, ANNOTATORS, POOL, SECONDS = 10, 5, 5_000, 15


async def _annotate(rig, session, name, served, turns):
    """On a bare socket, so that the load generator leaves the cores to the service."""
    reader, writer = await asyncio.open_connection(*rig.service.url.removeprefix("http://").split(":"))

    async def post(path, **body):
        content = orjson.dumps(body | {"annotator": name})
        head = (
            f"POST /v1/sessions/{session}/{path} HTTP/1.1\r\nHost: querist\r\n"
            f"Content-Length: {len(content)}\r\nAuthorization: Bearer {rig.service.key}\r\n\r\n"
        )
        writer.write(head.encode() + content)
        headers = await reader.readuntil(b"\r\n\r\n")
        reply = await reader.readexactly(int(re.search(rb"content-length: (\d+)", headers)[1]))
        assert headers.startswith(b"HTTP/1.1 200"), reply
        return orjson.loads(reply)

    deadline = time.perf_counter() + SECONDS
    while (started := time.perf_counter()) < deadline:
        reply = await post("queries", wait=30)
        assert reply["fresh"]
        id = reply["queries"][0]["id"]
        served[session, id] += reply["queries"][0]["reason"] != "check"
        await post("labels", labels=[{"id": id, "label": rig.truth[session][id]}])
        turns.append(time.perf_counter() - started)
    writer.close()


def _lags(rig):
    """The label-to-ranking histogram: cumulative counts by upper bound."""
    families = {family.name: family for family in text_string_to_metric_families(rig.client.metrics())}
    samples = families["querist_label_to_ranking_seconds"].samples
    return {float(sample.labels["le"]): sample.value for sample in samples if "le" in sample.labels}


def crowd(rig):
    sessions = [f"crowd-{n}" for n in range(SESSIONS)]
    for n, session in enumerate(sessions):
        rig.drop(session)
        rig.session(session, rig.documents[n * POOL : (n + 1) * POOL], wait=False)
    for session in sessions:
        rig.label_up_to(session, 200)
    served, turns, before = Counter(), [], _lags(rig)

    async def everyone():
        names = [f"annotator-{n}" for n in range(ANNOTATORS)]
        await asyncio.gather(
            *(_annotate(rig, each, name, served, turns) for each in sessions for name in names)
        )

    started = time.perf_counter()
    asyncio.run(everyone())
    rate = len(turns) / (time.perf_counter() - started)
    lags = {bound: count - before[bound] for bound, count in _lags(rig).items()}
    p99 = min(bound for bound, count in lags.items() if count >= 0.99 * lags[np.inf])
    twice = sum(count > 1 for count in served.values())
    row(
        "50 annotators in 10 sessions",
        f"{rate:.0f} labels/s",
        f"label-to-ranking p99 under {duration(p99)}",
        f"turn {spread(turns)}",
        f"{twice} leased twice",
    )
    for session in sessions:
        rig.drop(session)
