"""The setting `find`, on the real service."""

import json

import pytest

import querist
from harness import CLASSES, corpus, eventually, ok
from querist.lab.session import asked_rows
from querist.sessions.documents import Document
from querist.sessions.settings import SessionSettings

SOUGHT = CLASSES[1]
DOCUMENTS = corpus(100, 0, [CLASSES[0], CLASSES[2]]) + corpus(20, 1, [SOUGHT]) + corpus(40, 2, [CLASSES[0]])


def test_two_annotators_screen_until_the_stop(new_session, service):
    session = new_session(DOCUMENTS, find={"class": SOUGHT, "recall": 0.8}, overlap=2)
    while not (quality := ok(session.get("/quality")))["stop"]["advised"]:
        for annotator in ("ann", "bob"):
            session.answer(1, 15, annotator)
    found = quality["find"]
    assert found["found"] == 20 and found["recall"]["low"] >= 0.8 and found["unread"] > 30
    rows = [json.loads(line) for line in session.get("/table", format="jsonl").text.splitlines()]
    marks = [row["querist_screening"] for row in rows]
    assert marks[:20] == ["found"] * 20 and marks.count("unread") == found["unread"]
    metric = f'querist_found_documents{{session="{session.id}"}} 20'
    eventually(lambda: metric in service.api.get("/metrics").text)

    session.add(corpus(3, 3, [SOUGHT]))
    eventually(lambda: not ok(session.get("/quality"))["stop"]["advised"])


def test_the_service_asks_what_the_lab_does_and_its_model_travels(new_session, tmp_path):
    documents = DOCUMENTS[80:140]
    session = new_session(documents, find=SOUGHT, features="auto")
    asked = session.answer(4, 5)
    settings = SessionSettings(classes=CLASSES, find=SOUGHT)
    rows = asked_rows(settings, [Document(**each) for each in documents], 20, 5)
    assert asked == [documents[row]["id"] for row in rows]
    assert sum(session.truth[id] == SOUGHT for id in asked) > 15

    texts = [each["text"] for each in documents[::10]]
    served = ok(session.post("/predict", texts=texts, wait=30))["predictions"]
    (path := tmp_path / "model").write_bytes(session.get("/model").content)
    for got, wanted in zip(querist.load_model(path).predict(texts), served, strict=True):
        assert got["probabilities"] == pytest.approx(wanted["probabilities"], abs=1e-4)


def assessed(session):
    session.post("/predict", texts=["text"], wait=30)  # waits until a round has every answer
    return ok(session.get("/quality"))


def advised(session):
    return assessed(session)["stop"]["advised"]


@pytest.mark.parametrize("fate", ["abandoned", "discarded"])
def test_a_batch_without_answers_is_served_again_before_an_automatic_stop(new_session, fate):
    documents = corpus(40, 1, [SOUGHT]) + corpus(200, 0, [CLASSES[0], CLASSES[2]])
    find = {"class": SOUGHT, "recall": 0.8}
    session = new_session(documents, find=find, stop={"automatic": True}, check_share=0)
    session.label({documents[0]["id"]: SOUGHT})
    batch = session.ids("bob", 6)
    if fate == "discarded":
        session.label({id: session.truth[id] for id in batch}, "bob")
    for _ in range(8):
        if not advised(session):
            session.answer(1, 20)
    if fate == "discarded":
        assert session.poll(wait=0)["empty_because"] == "stopped"
        ok(session.api.delete(f"{session.path}/annotators/bob", params={"labels": "discard"}))
    quality = assessed(session)
    assert quality["find"]["recall"]["low"] <= quality["find"]["found"] / 40 < 1
    assert not quality["stop"]["advised"] and "no answer (6)" in quality["stop"]["reason"]
    ok(session.post("/releases", annotator="bob"))
    assert set(session.answer(1, 6)) == set(batch)
    while not advised(session):
        session.answer(1, 20)
    assert session.poll(wait=0)["empty_because"] == "stopped"
    assert assessed(session)["find"]["found"] == 40


def test_someone_who_always_holds_the_next_queries_reaches_the_stop(new_session):
    session = new_session(DOCUMENTS, find={"class": SOUGHT, "recall": 0.9})
    while not advised(session):
        session.label({id: session.truth[id] for id in session.ids(count=20)[:10]})
    assert assessed(session)["find"]["unread"] > 10


def test_people_read_what_a_machine_has_rejected(new_session):
    session = new_session(find={"class": SOUGHT, "recall": 0.9}, stop={"automatic": True})
    session.truth = {each["id"]: each["label"] for each in DOCUMENTS}
    missed = {each["id"] for each in DOCUMENTS[100:110]}
    said = [each | {"label": CLASSES[0]} if each["id"] in missed else each for each in DOCUMENTS]
    ok(session.post("/documents", documents=said))
    session.ready()
    quality = assessed(session)
    assert (quality["find"]["read"], quality["find"]["recall"], quality["stop"]["advised"]) == (
        0,
        None,
        False,
    )
    while not advised(session):
        session.answer(1, 20)
    found = assessed(session)["find"]
    assert found["found"] == 20 and found["unread"] > 0
    assert session.poll(wait=0)["empty_because"] == "stopped"


def test_the_predictions_of_a_search_keep_the_finds_that_the_model_doubts(new_session):
    session = new_session(corpus(40, 0, [CLASSES[0]]), find=SOUGHT)  # nothing sets the finds apart
    ids = list(session.truth)
    session.label({id: SOUGHT if id in ids[:2] else CLASSES[0] for id in ids[:30]})

    def finds(**params):
        rows = map(json.loads, session.get("/predictions", **params).text.splitlines())
        return [row["id"] for row in rows if row["label"] == SOUGHT]

    assert finds() == ids[:2] != finds(model="latest")
