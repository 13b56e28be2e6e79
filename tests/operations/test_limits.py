import asyncio
import gzip
import http.client
from functools import reduce
from pathlib import Path

import httpx
import pytest

from harness import KEY, Session, ok, refusal
from querist import limits
from querist.runtime.settings import Settings
from querist_api import middleware
from querist_api.app import create_app
from querist_api.services import Services


@pytest.fixture(scope="module")
def session(service):
    yield (made := Session(service.api, "limited", [{"id": "a", "text": "soup"}]))
    service.api.delete(made.path)


def document(**fields):
    return "/documents", {"documents": [{"text": "soup"} | fields]}


def nested(levels):
    return reduce(lambda inner, _: {"in": inner}, range(levels), 1)


BODIES = {  # a route and a body of the given size
    "NESTING": lambda n: document(metadata=nested(n)),
    "TEXT_CHARACTERS": lambda n: document(text="a" * n),
    "ID_CHARACTERS": lambda n: document(id="a" * n),
    "NAME_CHARACTERS": lambda n: ("/releases", {"annotator": "a" * n}),
    "QUERIES_PER_REQUEST": lambda n: ("/queries", {"annotator": "ann", "count": n}),
    "WAIT_SECONDS": lambda n: ("/queries", {"annotator": "ann", "wait": n}),
    "LABELS_PER_REQUEST": lambda n: (
        "/labels",
        {"annotator": "bob", "labels": [{"id": "a", "skip": True}] * n},
    ),
}
COSTLY_BODIES = {  # only the refusal is tried
    "DOCUMENTS_PER_REQUEST": lambda n: ("/documents", {"documents": [{"text": "a"}] * n}),
    "PREDICTIONS_PER_REQUEST": lambda n: ("/predict", {"texts": ["a"] * n}),
    "DENSE_DIMENSIONS": lambda n: document(vector=[0] * n),
}


@pytest.mark.parametrize("name", BODIES | COSTLY_BODIES)
def test_a_limit_is_reached_but_not_passed(session, name):
    most, body, before = getattr(limits, name), (BODIES | COSTLY_BODIES)[name], session.status()["documents"]
    path, too_much = body(most + 1)
    refusal(session.post(path, **too_much), 422, f"{most:,}")
    assert session.status()["documents"] == before
    if name in BODIES:
        ok(session.post(path, **body(most)[1]))


def test_classes_and_sparse_dimensions_are_limited(api, new_session):
    names = [f"class {number}" for number in range(limits.CLASSES + 1)]
    refusal(api.post("/v1/sessions", json={"id": "many", "classes": names}), 422, f"{limits.CLASSES:,}")
    session = new_session(classes=names[:-1], features="vectors")
    refusal(session.patch(classes=names), 422, f"{limits.CLASSES:,}")
    vector = {"indices": [limits.SPARSE_DIMENSIONS], "values": [1]}
    refusal(session.post("/documents", documents=[{"vector": vector}]), 422, str(limits.SPARSE_DIMENSIONS))


@pytest.mark.parametrize(
    ("path", "most"),
    [
        ("/v1/sessions/limited/documents", limits.BODY_BYTES),
        ("/v1/sessions/limited/labels", limits.SMALL_BODY_BYTES),
        ("/v1/archives", limits.ARCHIVE_BYTES),
        ("/v1/sign-in", middleware.OPEN_BODY_BYTES),
    ],
)
def test_too_long_a_body_is_refused_before_it_is_sent(api, path, most):
    connection = http.client.HTTPConnection("127.0.0.1", api.base_url.port, timeout=120)
    connection.request("POST", path, headers={"Authorization": f"Bearer {KEY}", "Content-Length": most + 1})
    reply = connection.getresponse()
    assert reply.status == 413 and f"{most:,}" in reply.read().decode()
    connection.close()


def test_a_body_is_measured_as_it_comes_and_after_gunzip(api, session):
    megabyte = b" " * 2**20
    unannounced = (megabyte for _ in range(limits.SMALL_BODY_BYTES // 2**20 + 1))
    refusal(api.post(f"{session.path}/labels", content=unannounced), 413)
    small = gzip.compress(megabyte) * (limits.BODY_BYTES // 2**20 + 1)
    refusal(api.post(f"{session.path}/documents?filename=texts.txt.gz", content=small), 413)


@pytest.mark.parametrize("path", ["documents", "labels"])
def test_endless_nesting_is_refused(api, session, path):
    body = b'{"documents": ' + b"[" * 100_000 + b"]" * 100_000 + b"}"
    refusal(api.post(f"{session.path}/{path}", content=body), 400, "not valid JSON")


def with_replica(service, action, **settings):
    """Runs `action` on a further API replica, in this process."""

    async def run():
        url = f"unix://{service.data_dir}/redis/socket"
        services = Services.connect(Settings(api_key=KEY, redis_url=url, **settings))
        transport, headers = httpx.ASGITransport(create_app(services)), {"Authorization": f"Bearer {KEY}"}
        async with httpx.AsyncClient(
            transport=transport, base_url="http://replica", headers=headers
        ) as client:
            await action(client, services)
        await services.store.aclose()

    asyncio.run(run())


def test_each_key_has_its_own_rate(service, monkeypatch):
    other = {"Authorization": "Bearer " + ok(service.api.post("/v1/keys", json={"role": "monitor"}))["key"]}

    async def action(client, _):
        for second in (1, 2):
            monkeypatch.setattr(middleware, "monotonic", lambda second=second: second)
            *allowed, refused = [await client.get("/v1/me") for _ in range(4)]
            assert all(reply.is_success for reply in allowed) and refused.headers["retry-after"]
            refusal(refused, 429, "over 3 requests")
            ok(await client.get("/v1/me", headers=other))

    with_replica(service, action, requests_per_second=3)


def test_open_long_polls_are_limited_and_given_back(service, new_session):
    path = f"{new_session().path}/queries"

    async def action(client, services):
        waiting = asyncio.create_task(client.post(path, json={"annotator": "ann", "wait": 30}))
        while not (services.long_polls or waiting.done()):
            await asyncio.sleep(0.01)
        refusal(await client.post(path, json={"annotator": "bob", "wait": 1}), 429, "waiting already")
        ok(await client.post(path, json={"annotator": "bob"}))
        waiting.cancel()
        await asyncio.wait([waiting])
        ok(await client.post(path, json={"annotator": "bob", "wait": 0.01}))

    with_replica(service, action, long_polls=1)


def test_the_manual_states_every_setting_and_limit():
    manual = (Path(__file__).parents[2] / "docs" / "operations.md").read_text()
    for name in Settings.model_fields:
        assert f"`QUERIST_{name.upper()}`" in manual
    for name, most in vars(limits).items():
        if name.isupper():
            sizes = f"{most:,}", f"{most // 2**20} MiB", f"{most // 2**30} GiB"
            assert any(f"| {size} " in manual for size in sizes), name
