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
