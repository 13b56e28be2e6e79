"""An endpoint as a session's encoder."""

import threading

import numpy as np
import pytest

from fake_endpoint import Raw, bag_of_words
from harness import corpus, eventually, ok, refusal, unlabelled
from querist import load_model
from querist.errors import Unavailable
from querist.features.remote_encoder import AT_ONCE, PROBES, Directory, RemoteEncoder, pin_endpoint


@pytest.fixture
def encoder(server, monkeypatch):
    monkeypatch.setitem(Directory.given, "endpoint:direct", server)
    return RemoteEncoder(pin_endpoint("endpoint:direct"))


def cosines(codes, texts):
    vectors = np.array([bag_of_words(text) for text in texts])
    return np.sum(codes * vectors, axis=1) / np.linalg.norm(codes, axis=1) / np.linalg.norm(vectors, axis=1)


def test_batches_keep_their_order_also_on_a_server_with_limits(fake, encoder):
    def limited(body):
        if len(body["input"]) > 10:
            return Raw(400, "Too many inputs")
        if len(fake.requests) == 5:
            return Raw(429, "", [("Retry-After", "0.01")])
        return any(len(text) > 200 for text in body["input"]) and Raw(500, "input is too large to process")

    fake.fault, texts = limited, [f"text w{number}" for number in range(70)]
    codes = encoder.encode([*texts, "long " * 10_000])
    assert cosines(codes, [*texts, "long"]).min() > 0.98


@pytest.mark.parametrize(("share", "same"), [(0.03, True), (0.5, False), (100, False)])
def test_rounding_is_told_from_another_model(fake, encoder, share, same):
    fake.embed = lambda text: bag_of_words(text) + share * bag_of_words(text, seed=1)
    if same:
        assert cosines(encoder.encode(["soup"]), ["soup"]) > 0.99
    else:
        with pytest.raises(Unavailable, match="not the one"):
            encoder.encode(["soup"])


def test_an_endpoint_that_hangs_holds_up_no_other_session(new_session, fake, endpoint):
    release = threading.Event()
    fake.fault = lambda body: len(body["input"]) > len(PROBES) and not release.wait(120)
    waiting = new_session(features={"name": "auto", "encoder": f"endpoint:{endpoint}"})
    ok(waiting.post("/documents", documents=unlabelled(corpus(300))))
    eventually(lambda: len(fake.requests) > 1)
    assert len(new_session(corpus(20)).answer(1)) == 1
    assert len(fake.requests) <= 1 + AT_ONCE and not waiting.status()["error"]
    release.set()
    waiting.ready()


def test_a_session_its_model_file_and_its_archive(new_session, fake, endpoint, api, tmp_path, monkeypatch):
    documents, features = corpus(100), {"name": "auto", "encoder": f"endpoint:{endpoint}"}
    session = new_session(documents, features=features)
    assert [each["revision"] for each in session.status()["encoders"]] == ["org/small@2"]
    session.answer(2, 10)
    texts = {each["text"] for each in documents}
    sent = [text for request in fake.requests for text in request["input"] if text in texts]
    assert sorted(sent) == sorted(texts) and len(fake.requests) < 20
    (served,) = ok(session.post("/predict", texts=["garlic soup"], wait=30))["predictions"]
    assert served["label"] == "food"

    (file := tmp_path / "model").write_bytes(session.get("/model").content)
    assert fake.key.encode() not in file.read_bytes() and fake.url.encode() not in file.read_bytes()
    with pytest.raises(Unavailable, match="give its address"):
        load_model(file).predict(["garlic soup"])
    monkeypatch.setenv("QUERIST_ENDPOINT_KEY", fake.key)
    (own,) = load_model(file, encoder=fake.url).predict(["garlic soup"])
    assert own["probabilities"] == pytest.approx(served["probabilities"], abs=1e-4)

    version = ok(session.post("/models"))["version"]
    archive = session.get("/archive").content
    ok(api.delete(session.path))
    fake.requests.clear()
    ok(api.post("/v1/archives", content=archive))
    assert "restored" in eventually(lambda: session.status()["error"])
    refusal(session.post("/predict", texts=["garlic soup"], model=version), 503, "restored")
    assert not fake.requests
    ok(session.patch(features=features))
    session.ready()

    fake.embed = lambda text: bag_of_words(text, seed=1)
    refusal(session.post("/predict", texts=["rocket launch"]), 503, "not the one")
    ok(session.post("/documents", documents=[{"id": "new", "text": "comet"}]))
    assert "not the one" in eventually(lambda: session.status()["error"])
    assert set(PROBES) <= set(fake.requests[-1]["input"])
