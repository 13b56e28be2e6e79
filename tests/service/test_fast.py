"""`fast`: only doubtful texts go through the encoders. A fake endpoint encodes, and so counts them."""

import json
import pickle
import threading

import pytest

from fake_endpoint import FakeEndpoint, Raw
from harness import Session, corpus, eventually, ok, refusal, unlabelled
from querist import Client, load_model
from querist.features.remote_encoder import PROBES
from querist.store.layout import DOWNLOADS, Keys

TEXTS = [each["text"] for each in corpus(200, seed=7)] + ["ein ganz anderer Text"]


@pytest.fixture(scope="module")
def fake(service):
    with FakeEndpoint() as running:
        ok(service.api.put("/v1/endpoints/fast", json={"url": running.url, "model": "small"}))
        yield running
        service.api.delete("/v1/endpoints/fast")


@pytest.fixture(scope="module")
def session(service, fake):
    made = Session(service.api, "fast", corpus(400), features={"name": "auto", "encoder": "endpoint:fast"})
    made.answer(4, 20)
    yield made
    service.api.delete(made.path)


def encoded_by(fake):
    return {text for body in list(fake.requests) for text in body["input"]}


def test_predict_encodes_only_the_doubtful_and_a_version_and_its_file_agree(session, fake, tmp_path):
    fake.requests.clear()
    fast = ok(session.post("/predict", texts=TEXTS, fast=True, wait=30))["predictions"]
    went_on = {text for text, each in zip(TEXTS, fast, strict=True) if each["encoded"]}
    assert encoded_by(fake) & set(TEXTS) == went_on and TEXTS[-1] in went_on and len(went_on) < 100
    full = ok(session.post("/predict", texts=TEXTS))["predictions"]
    for quick, slow in zip(fast, full, strict=True):
        assert quick["novel"] == (slow["novel"] if quick["encoded"] else None) and "encoded" not in slow
        assert not quick["encoded"] or quick["probabilities"] == pytest.approx(
            slow["probabilities"], abs=1e-4
        )
    assert sum(quick["label"] != slow["label"] for quick, slow in zip(fast, full, strict=True)) <= 4

    version = ok(session.post("/models"))["version"]
    assert ok(session.post("/predict", texts=TEXTS, fast=True, model=version))["predictions"] == fast
    (path := tmp_path / "model").write_bytes(session.get("/model").content)
    model = pickle.loads(pickle.dumps(load_model(path)))
    sure = [each for each in zip(TEXTS, fast, strict=True) if not each[1]["encoded"]]
    assert model.predict([text for text, _ in sure], fast=True) == [each for _, each in sure]
    assert 0 < model.encoded_share < 0.5 and model.predict([], fast=True) == []


def test_the_first_of_two_encoders_settles_some_texts_and_none_is_encoded_twice(service, new_session, fake):
    documents = corpus(3_000, seed=5)
    for each in documents:  # so short that the terms leave doubt
        each["text"] = " ".join([*each["text"].split()[:4], each["id"]])
    late, texts = documents[1_500:], [each["text"] for each in documents[1_500:]]
    with FakeEndpoint() as second:
        ok(service.api.put("/v1/endpoints/second", json={"url": second.url, "model": "large"}))
        features = {"name": "auto", "encoder": ["endpoint:fast", "endpoint:second"]}
        session = new_session(documents[:1_500], features=features)
        session.answer(4, 30)
        predicted = ok(session.post("/predict", texts=texts, fast=True, wait=30))["predictions"]
        went_on = {text for text, each in zip(texts, predicted, strict=True) if each["encoded"]}
        first = [text for body in fake.requests for text in body["input"] if text in texts]
        assert went_on == encoded_by(second) & set(texts) and went_on < set(first)
        assert len(first) == len(set(first)) < len(texts)

        second.fault = lambda body: not (set(texts) - went_on).isdisjoint(body["input"]) and Raw(401, "No")
        ok(session.post("/documents", documents=unlabelled(late[:1_400])))
        table = labels_of(table_of(session, fast=True)[0])
        assert [table[each["id"]] for each in late[:1_400]] == [each["label"] for each in predicted[:1_400]]
        ok(service.api.delete(session.path))
        ok(service.api.delete("/v1/endpoints/second"))


@pytest.mark.parametrize("option", [{"precision": 0.9}, {"explain": True}, {"keep": True}])
def test_what_needs_the_encoders_is_refused(session, option):
    refusal(session.post("/predict", texts=["soup"], fast=True, **option), 422, "need the encoders")


def test_without_encoders_fast_changes_nothing(new_session):
    plain = new_session(corpus(30))
    plain.answer(1, 9)
    fast, full = (ok(plain.post("/predict", texts=TEXTS, fast=each, wait=30)) for each in (True, False))
    assert fast["predictions"] == [each | {"encoded": True} for each in full["predictions"]]


def table_of(session, **params):
    response = session.get("/table", format="jsonl", **params)
    assert response.status_code == 200, response.text
    return {row["id"]: row for row in map(json.loads, response.text.splitlines())}, response.headers


def labels_of(table):
    return {id: row["querist_label"] for id, row in table.items()}


def test_a_table_comes_before_the_pool_is_encoded_and_the_doubtful_rows_come_first(
    service, new_session, fake, tmp_path
):
    large = new_session(corpus(1_500, seed=1), features={"name": "auto", "encoder": "endpoint:fast"})
    large.patch(audit_share=0.5).raise_for_status()
    large.answer(4, 30)
    late = corpus(1_400, seed=2)
    for number, each in enumerate(late[::10]):  # rare words that the copy cannot know
        each["text"] = f"unheard{number} of{number} until{number} now{number} {each['text'].split()[0]}"
    texts, large.truth = [each["text"] for each in late], large.truth | {e["id"]: e["label"] for e in late}
    predicted = ok(large.post("/predict", texts=texts, fast=True, wait=30))["predictions"]
    sure = {text for text, each in zip(texts, predicted, strict=True) if not each["encoded"]}
    assert 700 < len(sure) <= 1_260
    version = ok(large.post("/models"))["version"]

    # While the endpoint refuses the sure texts, only a fast table can be had.
    fake.fault = lambda body: not sure.isdisjoint(body["input"]) and Raw(401, "No")
    ok(large.post("/documents", documents=unlabelled(late)))
    eventually(lambda: service.redis.hget(Keys(large.id).epoch, "copied"))
    refusal(large.get("/table", wait=0), 409, "provisional")
    refusal(large.get("/table", fast=True, precision=0.9), 422, "needs the encoders")
    table, headers = table_of(large, fast=True)
    assert [table[each["id"]]["querist_label"] for each in late] == [each["label"] for each in predicted]
    figure = dict(each.split("=") for each in headers["Querist-Accuracy"].split(", "))
    right = sum(label == large.truth[id] for id, label in labels_of(table).items()) / len(table)
    assert float(figure["low"]) <= right <= float(figure["high"])
    with Client(service.url, service.key) as client:
        saved = client.session(large.id).save_table(tmp_path / "table.csv", fast=True)
    assert (saved.stage, saved.done, saved.total) == ("writing", 2_900, 2_900)
    assert saved.copied == sum(text in sure for text in texts) and saved.accuracy.estimate > 0.9

    assert not service.redis.keys(f"{DOWNLOADS}*"), "the model is not left behind"

    ok(large.patch(serving=version))
    by_version, headers = table_of(large, fast=True)
    assert "Querist-Accuracy" not in headers and headers["Querist-Model"] == str(version)
    assert all(by_version[each["id"]]["querist_label"] == table[each["id"]]["querist_label"] for each in late)
    ok(large.patch(serving="latest"))

    fake.fault = lambda body: None
    eventually(lambda: large.status()["ready"])
    assert table_of(large, fast=True)[0] == table_of(large)[0]


def test_the_bulk_workers_encode_the_doubtful_rows_first(service, new_session, fake):
    large = new_session(corpus(1_500, seed=3), features={"name": "auto", "encoder": "endpoint:fast"})
    large.answer(2, 30)
    late, gate = corpus(1_400, seed=4), threading.Event()
    strange = [{"id": f"strange{n}", "text": f"unheard{n} of{n} until{n}"} for n in range(20)]
    fake.requests.clear()
    fake.fault = lambda body: not gate.wait(60)
    ok(large.post("/documents", documents=unlabelled(late) + strange))
    eventually(lambda: service.redis.hget(Keys(large.id).epoch, "copied"))
    gate.set()
    large.ready()
    order = [text for body in fake.requests for text in body["input"] if text not in PROBES]
    assert max(order.index(each["text"]) for each in strange) < 700
    assert len(order) == len(set(order)), "no text is encoded twice"
