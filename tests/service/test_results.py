import json

import pytest

import querist
from harness import corpus, eventually, ok, refusal
from querist.errors import Invalid
from querist.lab.session import asked_rows
from querist.sessions.documents import Document
from querist.sessions.settings import SessionSettings


def close(predictions, expected):
    assert [each["label"] for each in predictions] == [each["label"] for each in expected]
    for got, wanted in zip(predictions, expected, strict=True):
        assert got["probabilities"] == pytest.approx(wanted["probabilities"], abs=1e-4)


@pytest.mark.parametrize(
    "options",
    [{"features": "auto"}, {"strategy": "ers-us"}, {"features": "pca", "learner": "knn"}, {"learner": "svm"}],
)
def test_ids_texts_the_stream_and_the_model_file_agree(new_session, tmp_path, options):
    session = new_session(documents := corpus(60), **options)
    session.answer(4, count=5)
    texts = [each["text"] for each in documents]
    by_text = ok(session.post("/predict", texts=texts, wait=30))["predictions"]
    assert sum(got["label"] == each["label"] for got, each in zip(by_text, documents, strict=True)) > 48
    close(ok(session.post("/predict", ids=list(session.truth)))["predictions"], by_text)
    close([json.loads(line) for line in session.get("/predictions").text.splitlines()], by_text)
    (path := tmp_path / "model").write_bytes(session.get("/model").content)
    close(querist.load_model(path).predict(texts), by_text)
    assert b"telescope" not in path.read_bytes()


def test_another_file_is_not_taken_for_a_model(tmp_path):
    (path := tmp_path / "notes").write_text("no model here")
    with pytest.raises(Invalid, match="not a Querist model"):
        querist.load_model(path)


def test_there_is_no_prediction_before_the_first_label(new_session):
    for session in (new_session(), new_session(corpus(3))):
        for response in (
            session.post("/predict", texts=["goal"], wait=30),
            session.get("/predictions"),
            session.get("/model"),
        ):
            refusal(response, 409, "no model")
        assert ok(session.get("/quality"))["accuracy"] is None
        assert ok(session.get("/review")) == {"review": [], "total": 0, "disagreements": 0}


def test_the_history_holds_what_was_predicted_at_the_time(new_session):
    session, seen = new_session(corpus(40), strategy="husf"), []
    for _ in range(23):
        session.answer(1)
        seen += ok(session.post("/predict", ids=["d0-7"], wait=30))["predictions"]
    ok(session.post("/labels", annotator="ann", labels=[{"id": session.ids()[0], "skip": True}]))
    history = ok(session.get("/documents/d0-7/history"))["history"]
    assert [past["labels"] for past in history] == list(range(4, 24))
    close(history, seen[3:])


def test_a_prediction_is_explained_by_terms_and_neighbours(new_session):
    session = new_session()
    ok(session.post("/documents", documents=corpus(60)))
    (prediction,) = ok(session.post("/predict", texts=["a comet today"], explain=True, wait=30))[
        "predictions"
    ]
    assert prediction["explanation"]["terms"][0]["term"].startswith("comet")
    assert "comet" in prediction["explanation"]["neighbours"][0]["text"]


def test_multi_label_sessions_work_through_every_call(new_session):
    documents = [
        {
            "id": a["id"],
            "text": f"{a['text']} {b['text']}",
            "label": sorted({a["label"], b["label"]} - {"space"}),
        }
        for a, b in zip(corpus(120), corpus(120, seed=1), strict=True)
    ]
    session = new_session(documents, classes=["food", "sport"], multi_label=True)
    asked = session.answer(6, count=10)
    session.label({"d0-0": []})
    assert isinstance(session.poll()["queries"][0]["suggestion"], list | None)
    texts = ["goal coach referee team soup oven bread garlic", "rocket orbit comet lunar probe planet"]
    predictions = ok(session.post("/predict", texts=texts, wait=30, explain=True))["predictions"]
    assert [each["label"] for each in predictions] == [["food", "sport"], []]
    exported = {
        each["id"]: each["label"] for each in map(json.loads, session.get("/labels").text.splitlines())
    }
    assert exported == {id: session.truth[id] for id in asked} | {"d0-0": []}
    assert isinstance(ok(session.get("/review"))["review"][0]["suggestion"], list)
    assert ok(session.get("/quality"))["labels"] == len(exported)


@pytest.mark.parametrize(
    "options",
    [
        {"features": "auto"},
        {"strategy": "ers-fpl"},
        {"strategy": "hkldf"},
        {"strategy": "effective-features"},
    ],
)
def test_the_service_asks_what_the_lab_asks(new_session, options):
    session = new_session(documents := corpus(150), seed=3, **options)
    settings = SessionSettings(
        **{name: value for name, value in session.status().items() if name in SessionSettings.model_fields}
    )
    in_the_lab = asked_rows(settings, [Document(**each) for each in documents], 45, 3)
    assert session.answer(15, count=3) == [documents[row]["id"] for row in in_the_lab]


def test_a_text_is_encoded_once_for_all_sessions(api, new_session):
    def encoded():
        lines = api.get("/metrics").text.splitlines()
        return sum(float(line.split()[1]) for line in lines if line.startswith("querist_encoded_texts_total"))

    before, documents = encoded(), corpus(20, seed=77)
    new_session(documents, features="auto")
    new_session([*documents, *corpus(1, seed=78)], features="auto")
    assert eventually(lambda: (new := encoded() - before) > 20 and new) == 21
