import asyncio
import gzip
import json
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fixtures.make import contents, live_through
from harness import Session, corpus, ok
from querist import limits
from querist.errors import Conflict, Invalid, TooLarge, Unavailable
from querist.formats.archive import Reader
from querist.store import archives
from querist.store.layout import Keys
from querist.store.store import Store

_numbers = count()


@pytest.fixture(scope="module")
def original(service):
    session = Session(service.api, "archived", strategy="uncertainty", audit_share=0.3, seed=2**63 - 1)
    live_through(session)
    yield session
    service.api.delete(session.path)


@pytest.fixture(scope="module")
def archive(original):
    return original.get("/archive").raise_for_status().content


@pytest.fixture
def restore(api):
    """Restores under a new id, and gives the session."""
    made = []

    def post(archive):
        id = f"restored-{next(_numbers)}"
        assert ok(api.post("/v1/archives", params={"id": id}, content=archive))["id"] == id
        made.append(copy := Session.__new__(Session))
        copy.api, copy.id, copy.path = api, id, f"/v1/sessions/{id}"
        return copy

    yield post
    for session in made:
        api.delete(session.path)


def records(archive):
    return [json.loads(line) for line in gzip.decompress(archive).splitlines()]


def packed(records):
    lines = [*records[:-1], {"type": "end", "lines": len(records) - 1}]
    return gzip.compress("".join(json.dumps(line) + "\n" for line in lines).encode())


def edited(archive, type, index=0, **fields):
    found = records(archive)
    [record for record in found if record["type"] == type][index].update(fields)
    return packed(found)


def without(archive, unwanted):
    return packed([record for record in records(archive) if not unwanted(record)])


def on_store(service, action):
    async def run():
        store = Store(f"unix://{service.data_dir}/redis/socket")
        try:
            return await action(store)
        finally:
            await store.aclose()

    return asyncio.run(run())


def drafts(service):
    return service.redis.keys("querist:{restoring.*")


def test_a_restored_session_is_stored_as_the_original_is(service, original, archive, restore):
    copy, redis = restore(archive), service.redis
    assert contents(service.api, copy.id) == contents(service.api, original.id)

    def stored(keys):
        hashes = [redis.hgetall(key) for key in (keys.documents, keys.ids, keys.served)]
        votes = {row: json.loads(votes) for row, votes in redis.hgetall(keys.votes).items()}
        return hashes, votes, redis.lrange(keys.log, 0, -1), redis.zrange(keys.open, 0, -1, withscores=True)

    assert stored(Keys(copy.id)) == stored(Keys(original.id))
    assert {redis.ttl(key) for key in redis.keys(f"querist:{{{copy.id}}}:[^d]*")} == {-1}
    assert redis.ttl(Keys(copy.id).documents) == -1 and not drafts(service)


def test_a_restored_session_asks_the_same_queries(new_session, restore):
    session = new_session(corpus(1100), strategy="uncertainty", audit_share=0.3)
    session.answer(4, count=3)
    session.add(corpus(50, seed=1))  # too few for a refit, so the features must not be fitted to them
    copy = restore(session.get("/archive").content)
    copy.truth = session.truth
    copy.ready()
    for _ in range(6):
        queries = session.poll(count=2)["queries"]
        assert copy.poll(count=2)["queries"] == [
            query
            | {"probabilities": query["probabilities"] and pytest.approx(query["probabilities"], abs=1e-4)}
            for query in queries
        ]
        for each in (session, copy):
            each.label({query["id"]: each.truth[query["id"]] for query in queries})


def test_second_opinions_and_the_reasons_of_open_queries_are_kept(new_session, restore):
    session = new_session(corpus(20), audit_share=1)
    awaiting = session.answer(1)
    ok(session.patch(overlap=2))
    awaiting += session.answer(1)
    (audit,) = session.ids()
    copy = restore(session.get("/archive").content)
    copy.label({audit: "food"}, "bob")
    assert copy.events()[-1]["reason"] == "audit"
    assert [q["id"] for q in copy.poll("bob", 5)["queries"] if q["reason"] == "overlap"] == awaiting


@pytest.mark.parametrize("vector", [[0.1, -2e-7], {"indices": [7, 2], "values": [1.5, 2.0]}, None])
def test_vectors_multi_labels_and_empty_sessions_are_restored(api, new_session, restore, vector):
    session = new_session(features="vectors", multi_label=True)
    labels = {"a": [], "b": ["food", "space"]} if vector else {}
    documents = [{"id": id, "vector": vector, "label": label} for id, label in labels.items()]
    ok(session.post("/documents", documents=documents))
    copy = restore(session.get("/archive").content)
    copy.ready()
    assert contents(api, copy.id) == contents(api, session.id)
    assert ok(copy.post("/documents", documents=documents))["added"] == 0
    assert copy.post("/documents", documents=[{"vector": [1, 2, 3]}]).status_code == (422 if vector else 200)


def test_a_backup_is_of_one_moment(service, new_session, restore, monkeypatch):
    monkeypatch.setattr(archives, "PAGE", 4)
    session = new_session(corpus(12))
    session.label({"d0-0": "food", "d0-11": "food"})

    async def back_up_during_changes(store):
        pieces = archives.back_up(store, session.id)
        early = [await anext(pieces), await anext(pieces)]  # the header, and rows 0 to 3
        ok(session.patch(classes=["sport", "food", "space", "new"]))
        session.add(corpus(3, seed=1))
        session.label({"d0-1": "new", "d1-0": "new"})
        for id in ("d0-0", "d0-11", "d1-1"):
            ok(service.api.delete(f"{session.path}/documents/{id}"))
        return b"".join([*early, *[piece async for piece in pieces]])

    copy = restore(on_store(service, back_up_during_changes))
    events = [(event["id"], event["kind"]) for event in copy.events()]
    assert events == [("d0-0", "label"), ("d0-11", "label"), ("d0-11", "delete")]
    status = copy.ready()
    assert (status["pool"], status["labelled"], len(status["classes"])) == (11, 1, 3)


def test_a_backup_fails_if_its_session_is_replaced(service, new_session):
    session = new_session(corpus(5))

    async def back_up_during_replacement(store):
        pieces = archives.back_up(store, session.id)
        await anext(pieces)
        ok(service.api.delete(session.path))
        Session(service.api, session.id, corpus(5, seed=1))
        return [piece async for piece in pieces]

    with pytest.raises(Conflict, match="deleted during"):
        on_store(service, back_up_during_replacement)


def test_a_session_is_never_overwritten(service, original, archive):
    refusal = service.api.post("/v1/archives", content=archive)
    assert refusal.status_code == 409 and original.id in refusal.text

    async def overtaken():
        yield archive[:-4]
        Session(service.api, "overtaker")
        yield archive[-4:]

    with pytest.raises(Conflict):
        on_store(service, lambda store: archives.restore(store, overtaken(), lambda _: "overtaker"))
    assert ok(service.api.get("/v1/sessions/overtaker"))["documents"] == 0 and not drafts(service)
    ok(service.api.delete("/v1/sessions/overtaker"))


def test_a_stalled_restore_expires_and_is_not_completed(service, archive):
    async def stalling():
        yield archive[:-4]
        assert drafts(service) and all(service.redis.ttl(key) > 0 for key in drafts(service))
        service.redis.delete(*drafts(service))  # as time would
        yield archive[-4:]

    with pytest.raises(Unavailable, match="stalled"):
        on_store(service, lambda store: archives.restore(store, stalling(), lambda _: "stalled"))
    assert not service.redis.keys("querist:{stalled}*")


FAULTS = {
    "empty": (lambda _: b"", "cut short"),
    "truncated": (lambda archive: archive[:-1], "cut short"),
    "no end": (lambda a: gzip.compress(b"".join(gzip.decompress(a).splitlines(True)[:-1])), "cut short"),
    "checksum": (lambda archive: archive[:-8] + bytes(4) + archive[-4:], "checksum"),
    "two in one": (lambda archive: archive * 2, "follows its end"),
    "another file": (lambda _: gzip.compress(b'{"text": "hello"}\n'), "no header"),
    "later format": (lambda archive: edited(archive, "querist-archive", format=4, more=1), "has format 4"),
    "bad id": (lambda archive: edited(archive, "querist-archive", id="a}b"), "not a session's id"),
    "row left out": (lambda archive: without(archive, lambda each: each.get("row") == 0), "does not fit"),
    "document lost": (lambda archive: edited(archive, "row", document=None), "missing"),
    "id twice": (lambda archive: edited(archive, "row", document={"id": "d0-1", "text": "x"}), "twice"),
    "unknown row": (lambda archive: edited(archive, "event", row=999), "does not fit"),
    "unknown class": (lambda archive: edited(archive, "event", classes="9"), "does not fit"),
    "two classes": (lambda archive: edited(archive, "event", classes="0,1"), "does not fit"),
    "false deletion": (lambda archive: edited(archive, "event", 1, kind="delete"), "does not fit"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_archive_is_refused_and_leaves_nothing(service, archive, fault):
    spoil, cause = FAULTS[fault]
    refusal = service.api.post("/v1/archives", content=spoil(edited(archive, "querist-archive", id="faulty")))
    assert refusal.status_code == 422 and cause in refusal.json()["detail"]
    assert not service.redis.keys("querist:{faulty}*") and not drafts(service)


def read(*pieces):
    reader = Reader()
    found = [record for piece in pieces for batch in reader.read(piece) for record in batch]
    return reader.close(), found


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.data())
def test_any_cut_is_noticed_and_no_changed_byte_changes_the_records(archive, data):
    place = data.draw(st.integers(0, len(archive) - 1))
    assert read(archive[:place], archive[place:]) == read(archive)
    with pytest.raises(Invalid):
        read(archive[:place])
    changed = (
        archive[:place] + bytes([archive[place] ^ data.draw(st.integers(1, 255))]) + archive[place + 1 :]
    )
    try:
        result = read(changed)
    except Invalid:
        return
    assert result == read(archive)  # gzip's header has bytes that mean nothing


@pytest.mark.parametrize("limit", ["ARCHIVE_BYTES", "BODY_BYTES"])
def test_unpacking_stops_at_the_limits(monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 2**20)
    with pytest.raises(TooLarge):
        read(gzip.compress(b" " * 2**23))
