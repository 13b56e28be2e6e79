import gzip
import json
from urllib.parse import quote

import pytest

from harness import corpus, ok, refusal, unlabelled


def counts(**some):
    return {
        "added": 0,
        "labelled": 0,
        "updated": 0,
        "unchanged": 0,
        "empty": 0,
        "duplicates": 0,
        "doubtful_pairs": 0,
        "notes": [],
    } | some


def test_posting_again_changes_nothing_and_undoes_no_correction(new_session):
    session, documents = new_session(), [{"id": "a", "text": "goal", "label": "Sport "}, {"text": "soup"}]
    assert ok(session.post("/documents", documents=documents)) == counts(added=2)
    session.label({"a": "food"})
    assert ok(session.post("/documents", documents=[*documents, {"text": " "}])) == counts(
        unchanged=2, empty=1
    )
    assert ok(session.get("/documents/a"))["label"] == "food"
    refusal(session.post("/documents", documents=[documents[0] | {"label": "space"}]), 409, "another label")
    assert [(event["annotator"], event["label"]) for event in session.events()] == [
        ("import", "sport"),
        ("ann", "food"),
    ]


@pytest.mark.parametrize("id", ["a/b", "x/history", "007", "ü ?#%", "two\nlines", "{a}"])
def test_any_string_is_an_id(new_session, id):
    session = new_session([{"id": id, "text": "goal match"}])
    assert session.ids() == [id]
    session.label({id: "sport"})
    path = "/documents/" + quote(id, safe="")
    assert ok(session.get(path))["id"] == id
    assert [past["labels"] for past in ok(session.get(path + "/history"))["history"]] == [1]


def test_labelled_documents_are_training_data_and_test_documents_are_not(new_session):
    session, tests = new_session(), [each | {"role": "test"} for each in corpus(30, seed=1)]
    misleading = [{"text": f"zebra {n}", "label": "food", "role": "test"} for n in range(5)]
    ok(session.post("/documents", documents=corpus(30) + tests + misleading + unlabelled(corpus(3, seed=2))))
    status = session.ready()
    assert (status["documents"], status["pool"], status["labelled"]) == (68, 33, 30)
    assert sorted(session.ids(count=50)) == ["d2-0", "d2-1", "d2-2"]
    unseen, nothing = ok(session.post("/predict", texts=["zebra", "quagga"]))["predictions"]
    assert unseen == nothing
    scores = ok(session.get("/quality"))["test"]
    assert scores["documents"] == 35
    assert scores["accuracy"] > 0.7
    assert len(session.get("/labels").text.splitlines()) == 30


def test_documents_that_arrive_later_are_queried_and_predicted(new_session):
    session = new_session(corpus(1100))
    session.answer(3, count=5)
    session.add(corpus(40, seed=1))  # too few for a refit
    predicted = [json.loads(line) for line in session.get("/predictions").text.splitlines()]
    assert [each["id"] for each in predicted] == list(session.truth)
    assert sum(each["label"] == session.truth[each["id"]] for each in predicted[-40:]) > 30
    rest = session.poll(count=2000)
    assert rest["fresh"]
    assert len({query["id"] for query in rest["queries"]}) == 1125


def test_a_file_is_read_whole_or_not_at_all(new_session):
    session = new_session()

    def post(body, **params):
        return session.api.post(session.path + "/documents", content=body, params=params)

    table = b"ID;Text;Label;split\n007;a goal;sport;\n8;;;\n9;hot soup;tea;test\n"
    refusal(post(table), 422, "Row 4", "tea")
    assert session.status()["documents"] == 0
    assert ok(post(gzip.compress(table), labels="ignore")) == counts(added=2, empty=1)
    assert ok(session.get("/documents/9"))["role"] == "test"


def test_search_pages_through_every_match(new_session):
    session = new_session(documents := corpus(200))
    found, after = [], 0
    while after is not None:
        page = ok(session.get("/documents", search="OVEN  today", after=after, limit=2))
        found, after = found + [each["id"] for each in page["documents"]], page["next"]
    assert found == [each["id"] for each in documents if {"oven", "today"} <= set(each["text"].split())]
    assert len(found) > 2


def test_a_deleted_document_is_neither_served_nor_learnt(new_session):
    session = new_session(corpus(6))
    labelled, leased = session.answer(1)[0], session.ids()[0]
    for id in (labelled, leased):
        ok(session.api.delete(f"{session.path}/documents/{id}"))
    assert set(session.ids(count=9)) == set(session.truth) - {labelled, leased}
    refusal(session.post("/predict", texts=["goal"]), 409, "no model")
    assert (session.status()["documents"], session.status()["labelled"]) == (4, 0)


@pytest.mark.parametrize("sparse", [False, True])
def test_users_bring_their_own_vectors(new_session, sparse):
    def vector(axis, size):
        return {"indices": [axis], "values": [size]} if sparse else [size * (axis == n) for n in range(3)]

    session = new_session(features="vectors")
    session.add(
        [
            {"id": str(n), "vector": vector(n % 3, 5 + n / 9), "label": ["sport", "food", "space"][n % 3]}
            for n in range(30)
        ]
    )
    session.answer(9)
    assert ok(session.post("/predict", vectors=[vector(1, 6)]))["predictions"][0]["label"] == "food"
    refusal(session.post("/documents", documents=[{"vector": [1, 2]}]), 422, "length 2")
    refusal(session.post("/predict", vectors=[[1, 2]]), 422, "length 2")
    refusal(session.post("/predict", texts=["goal"]), 422, "vectors")
