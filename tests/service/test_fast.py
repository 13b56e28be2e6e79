"""`fast`: only doubtful texts go through the encoders. A fake endpoint encodes, and so counts them."""

import pickle

import pytest

from fake_endpoint import FakeEndpoint
from harness import Session, corpus, ok, refusal
from querist import load_model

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


@pytest.mark.parametrize("option", [{"precision": 0.9}, {"explain": True}, {"keep": True}])
def test_what_needs_the_encoders_is_refused(session, option):
    refusal(session.post("/predict", texts=["soup"], fast=True, **option), 422, "need the encoders")


def test_without_encoders_fast_changes_nothing(new_session):
    plain = new_session(corpus(30))
    plain.answer(1, 9)
    fast, full = (ok(plain.post("/predict", texts=TEXTS, fast=each, wait=30)) for each in (True, False))
    assert fast["predictions"] == [each | {"encoded": True} for each in full["predictions"]]
