"""The client against the real service."""

import uuid

import pytest

from querist import Client, errors
from querist.client import uploads

DOCUMENTS = [
    {"id": f"{label}{n}", "text": f"{words} number {n}"}
    for label, words in (("pos", "a lovely fast kettle"), ("neg", "a broken leaking lid"))
    for n in range(6)
]


@pytest.fixture
def client(service):
    with Client(service.url, service.key) as client:
        yield client


@pytest.fixture
def session(client):
    session = client.create_session(
        uuid.uuid4().hex, ["pos", {"name": "neg", "description": "bad"}], features="terms"
    )
    yield session
    session.delete()


def test_from_documents_to_predictions(client, session, tmp_path):
    assert session.add(DOCUMENTS).added == 12
    assert session.wait_until_ready(60).documents == 12
    assert session.id in [each.id for each in client.sessions()]
    with pytest.raises(errors.Conflict):
        session.predict(["too early"])

    first, second, _ = session.queries("ada", count=3, wait=30).queries
    assert session.skip("ada", first.id) == 1
    assert session.release("ada", [second.id]) == 1
    assert session.release("ada") == 1
    assert (
        session.label("ada", {"pos0": "POS", "pos1": "pos", "neg0": "neg", "neg1": "neg", "neg2": "pos"}) == 5
    )
    assert session.retract("ada", "neg2") == 1

    reply = session.predict(["lovely kettle", "broken lid"], wait=30, explain=True)
    assert reply.fresh and [each.label for each in reply.predictions] == ["pos", "neg"]
    assert reply.predictions[0].explanation.neighbours[0].label == "pos"
    assert {each.id: each.label for each in session.predictions()} == {
        d["id"]: d["id"][:3] for d in DOCUMENTS
    }
    assert session.history("pos5")[-1].label == "pos"
    assert {each.id for each in session.labels()} == {"pos0", "pos1", "neg0", "neg1"}
    assert session.document("pos0").votes == {"ada": "pos"}
    assert [(each.name, each.labels) for each in session.annotators().annotators] == [("ada", 4)]
    assert session.quality().stop.reason

    events = list(session.events())
    assert [each.kind for each in events] == ["skip", *["label"] * 5, "retract"]
    assert list(session.events(after=events[-2].cursor)) == events[-1:]
    assert session.update(rename={"pos": "good"}).class_names == ["good", "neg"]

    copy = client.restore(session.download("archive", tmp_path / "backup"), id=session.id + "-copy")
    assert list(copy.labels()) == list(session.labels())
    copy.delete()


@pytest.mark.parametrize("id", ["a/b", "..", ".", "50% ?#", "日本", "x/history", "a\nb", "/"])
def test_any_string_is_an_id(session, id):
    session.add([{"id": id, "text": "hello"}])
    assert session.document(id).id == id
    session.delete_document(id)
    assert session.status().documents == 0


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(uploads, "FIRST_CHUNK", 2)
    monkeypatch.setattr(uploads, "CHUNK", 5)


def test_an_interrupted_upload_resumes(session, small_chunks, monkeypatch):
    def interrupt(done, total):
        if done > 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        session.add(DOCUMENTS, interrupt)
    seen = []
    added = session.add(DOCUMENTS, lambda *progress: seen.append(progress))
    assert (added.added, added.unchanged, seen) == (5, 7, [(2, 12), (7, 12), (12, 12)])
    monkeypatch.setattr("querist.client.calls.documents.PAGE", 5)
    assert [each.id for each in session.documents()] == [each["id"] for each in DOCUMENTS]
    assert len(list(session.documents("leaking"))) == 6


@pytest.mark.parametrize(
    ("last", "kind", "message"),
    [
        ({"text": "x", "label": "poss"}, errors.Invalid, "row 13: the label 'poss'"),
        ({"text": "x", "label": ["pos", "neg"]}, errors.Invalid, "row 13: .*multi-label"),
        ({"id": "pos1", "text": "other"}, errors.Conflict, "row 13: the id 'pos1' is also in row 2"),
        ({"text": "x", "vector": [1]}, errors.Invalid, "row 13: it has a vector"),
        ({"txt": "x"}, errors.Invalid, "row 13: 'txt'"),
    ],
)
def test_a_fault_in_the_last_row_stores_nothing(session, small_chunks, last, kind, message):
    with pytest.raises(kind, match=message):
        session.add([*DOCUMENTS, last])
    assert session.status().documents == 0


def test_a_repeat_with_another_label_is_a_disagreement_even_across_chunks(session, small_chunks):
    twins = [{"text": "x", "label": label} for label in ("pos", "POS", None, "neg")]
    added = session.add(twins[:2] + DOCUMENTS + twins[2:])
    assert (added.added, added.unchanged, len(added.notes)) == (13, 3, 1)
    [labelled] = session.labels()
    assert session.document(labelled.id).votes == {"import": "pos", "import (2)": "pos", "import (3)": "neg"}


def test_a_conflict_in_a_later_chunk_says_what_is_stored(session, small_chunks):
    session.add([{"id": "neg5", "text": "other"}])
    with pytest.raises(errors.Conflict, match=r"^row 12: .*before row 8 are stored"):
        session.add(DOCUMENTS)
    assert session.status().documents == 8


def test_keys_and_links(service, client, session):
    key = client.create_key("annotator", annotator="bob", sessions=[session.id])
    with Client(service.url, key.key) as bob:
        assert bob.me().annotator == "bob"
        with pytest.raises(errors.Forbidden):
            bob.session(session.id).delete()
        listed = client.keys()
        assert key.id in [each.id for each in listed]
        client.revoke_key(key.id)
        with pytest.raises(errors.Unauthorized):
            bob.me()
    address, token = client.sign_in_link("annotator", annotator="eve").split("/#token=")
    assert address == service.url and client.sign_in(token).annotator == "eve"


def test_the_service_describes_itself(client):
    assert client.is_ready()
    assert "querist_" in client.metrics()
    assert {"strategies", "learners", "features"} <= set(client.methods())
