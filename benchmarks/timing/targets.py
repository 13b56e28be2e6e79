"""The speed targets, a row each."""

import gzip
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle
from operator import call

import numpy as np
import orjson
from more_itertools import chunked

from harness import Service, eventually
from querist.features.encoder import TOGETHER, load_encoder
from querist.store.layout import Keys
from querist.store.status import parse_encoders
from timing import peers
from timing.rig import SENTIMENT, Rig, duration, row, spread, timed

LARGE = 100_000


def start(rig):
    for_help = timed(lambda: rig.run("--help"), 5)
    row("`querist --help`", duration(np.median(for_help)))
    started = time.perf_counter()
    with Service(rig.scratch / "start", workers=2):
        row("`querist serve` to ready", duration(time.perf_counter() - started))


def _bare_onnx(encoders, texts, threads):
    """Texts a second through the same graphs, already tokenised, with no pooling, storage or transform."""
    calls = [
        partial(encoder._states, [passage for text in some for passage in encoder.passages(text)])
        for encoder in map(load_encoder, encoders)
        for some in chunked(texts, TOGETHER)
    ]
    with ThreadPoolExecutor(threads) as cores:
        return len(texts) / timed(lambda: list(cores.map(call, calls)))[0]


def encoding(rig):
    """From the upload of new texts into a ready session until it is ready again, transforming included."""
    for workers in (1, 2):
        with Service(rig.scratch / f"encoding-{workers}", workers=workers) as service:
            own = Rig(service, rig.data, rig.scratch, rig.texts)
            first, later = rig.documents[:4_500], rig.documents[4_500 : 4_500 + 1_792 * workers]
            session = own.client.session(own.session("s", first, labels=10))
            seconds = timed(lambda: own.session("s", first + later, labels=0))[0]  # noqa: B023
            assert session.status().documents == len(first + later)
            encoders = parse_encoders(service.redis.hget(Keys("s").session, "encoders"))
        ours, bare = (
            len(later) / seconds,
            _bare_onnx(encoders, [each["text"] for each in later[:1_000]], workers),
        )
        row(
            f"Encoding, {workers} worker(s)",
            f"{ours:.0f} texts/s",
            f"bare ONNX Runtime {bare:.0f}",
            f"{ours / bare:.0%}",
        )


def upload(rig):
    """Leaves the large session for the steps that follow."""
    id, file = f"pool-{LARGE}", rig.scratch / "reviews.jsonl.gz"
    lines = (orjson.dumps({"id": each["id"], "text": each["text"]}) for each in rig.documents)
    file.write_bytes(gzip.compress(b"\n".join(lines), 6))
    rig.drop(id)
    rig.truth[id] = {each["id"]: each["label"] for each in rig.documents}
    session = rig.client.create_session(id, SENTIMENT)
    with ThreadPoolExecutor() as threads:
        started = time.perf_counter()
        uploading = threads.submit(timed, lambda: rig.run("import", id, file))
        eventually(lambda: session.status().documents)
        first_chunk = time.perf_counter()
        asked = rig.ask(id, 10)
        first_query = time.perf_counter()
        rig.answer(id, asked)
        rig.post(id, "predict", texts=["A fine film."], wait=30)
        first_model = time.perf_counter()
        row("Upload through the CLI", duration(uploading.result()[0]))
    row("First fresh query after the first chunk", duration(first_query - first_chunk))
    row("First model after the command began", duration(first_model - started))
    session.wait_until_ready()
    row("All encoded and ready", duration(time.perf_counter() - started))


def turns(rig):
    for size in (10_000, LARGE):
        session = rig.pool_session(size)
        seconds, theirs = rig.turns(session), peers.rounds(rig, session, rig.documents[:size])
        listed = ", ".join(f"{peer} {duration(median)}" for peer, median in theirs.items())
        row(
            f"Turn, {size:,} documents",
            spread(seconds),
            listed,
            f"{np.median(seconds) / min(theirs.values()):.2f} of the faster",
        )


def calls(rig):
    session = rig.pool_session(LARGE)
    names = iter(range(10**9))

    def poll():
        name = f"poller-{next(names)}"
        (seconds,) = timed(lambda: rig.post(session, "queries", annotator=name))
        rig.post(session, "releases", annotator=name)
        return seconds

    row("Poll without waiting", spread([poll() for _ in range(500)]))
    texts = cycle(each["text"] for each in rig.sentences(300))
    row(
        "`predict`, one short text",
        spread(timed(lambda: rig.post(session, "predict", texts=[next(texts)]), 300)),
    )
    redis = rig.service.redis
    redis.config_set("auto-aof-rewrite-percentage", 0)
    eventually(lambda: not redis.info("persistence")["aof_rewrite_in_progress"])
    before = redis.info("persistence")["aof_current_size"]
    count = len(rig.turns(session, 97)) + 3
    row(
        "Redis writes a label",
        f"{(redis.info('persistence')['aof_current_size'] - before) / count / 1000:.1f} KB",
    )
    redis.config_set("auto-aof-rewrite-percentage", 100)


def cold(rig):
    _take_over(rig, rig.pool_session(LARGE))


def _take_over(rig, session):
    asked = rig.ask(session)
    rig.restart_round_workers()
    seconds = timed(lambda: (rig.answer(session, asked), rig.ask(session)))[0]
    row(f"A cold worker takes over {len(rig.truth[session]):,} documents", duration(seconds))


def memory(rig):
    rig.turns(rig.pool_session(LARGE), 20)
    _memory(rig)


def _memory(rig):
    documents = sum(each.documents for each in rig.client.sessions())
    in_redis = rig.service.redis.info("memory")["used_memory"] / 1e9
    row(f"Memory, {documents:,} documents in all", f"{rig.gigabytes():.2f} GB", f"Redis {in_redis:.2f} GB")


def variants(rig):
    many = rig.session("many-labels", rig.documents[:20_000], labels=5_000)
    row("Turn with 5,000 labels", spread(rig.turns(many)))
    banking = rig.session(
        "banking", [each for each in rig.read("tasks/banking77") if each["split"] == "pool"]
    )
    row("Turn with 77 classes", spread(rig.turns(banking)))


def needles(rig):
    """60 news items on one topic among the pool, of which one is known. Then 150 queries."""
    haystack = [each | {"label": "other"} for each in rig.documents[: LARGE - 60]]
    for topic in "Sports", "Business":
        news = [each for each in rig.read("tasks/agnews") if each["label"] == topic][:60]
        documents = haystack + [each | {"id": f"news-{each['id']}", "label": "sought"} for each in news]
        documents = [documents[place] for place in np.random.default_rng(0).permutation(LARGE)]
        session = rig.session("needles", documents, labels=0, find="sought")
        asked = [f"news-{news[0]['id']}"]
        seconds = timed(lambda: (rig.answer(session, asked[-1:]), asked.extend(rig.ask(session))), 150)  # noqa: B023
        found = sum(rig.truth[session][id] == "sought" for id in asked)
        row(f"Finding 60 of {topic} among {LARGE:,}", f"{found} found", spread(seconds))
        rig.drop(session)


def busy(rig):
    sessions = {size: rig.pool_session(size) for size in (10_000, LARGE)}
    new = [each | {"text": f"{time.time()} {each['text']}"} for each in rig.documents[:20_000]]
    other = rig.client.session(rig.session("encoding", new, wait=False))
    eventually(lambda: (progress := other.status().progress).stage == "encoding" and progress.done)
    for size, session in sessions.items():
        row(f"Turn while another session is being encoded, {size:,} documents", spread(rig.turns(session)))
    assert not other.status().ready
    other.delete()


def million(rig):
    started = time.perf_counter()
    session = rig.session("sentences", rig.sentences(1_000_000))
    row("1,000,000 sentences, upload to ready", duration(time.perf_counter() - started))
    row("Turn, 1,000,000 documents", spread(rig.turns(session)))
    _memory(rig)
    _take_over(rig, session)
