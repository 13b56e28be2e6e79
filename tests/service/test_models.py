"""Versions of the model, the precision target, novel texts and `keep`, through the service."""

import gzip
from datetime import UTC, datetime

import orjson
import pytest

import querist
from harness import CLASSES, corpus, eventually, ok, refusal
from querist import limits
from querist.store.layout import Keys

TEXTS = [each["text"] for each in corpus(30, seed=9)]
STRANGE = ["violin sonata orchestra concerto today", "mortgage invoice ledger auditor", "Größe über alles"]


@pytest.fixture
def session(new_session):
    session = new_session(corpus(150), audit_share=0.5)
    session.answer(2, 30)
    return session


def predict(session, texts=TEXTS, **options):
    return ok(session.post("/predict", texts=texts, wait=30, **options))


def spoil(session):
    """Gives every document the next class's name."""
    wrong = dict(zip(CLASSES, [*CLASSES[1:], CLASSES[0]], strict=True))
    session.label({id: wrong[label] for id, label in session.truth.items()})


def test_a_served_version_answers_the_same_whatever_follows(session, api, tmp_path):
    options = {"texts": TEXTS + STRANGE, "precision": 0.9}
    before = predict(session, **options)
    assert (before["model"], before["seq"]) == ("latest", 60)
    assert {each["accepted"] for each in before["predictions"]} == {True, False}
    saved = ok(session.post("/models", name="first"))
    assert (saved["version"], saved["name"], saved["labels"], saved["classes"]) == (1, "first", 60, CLASSES)
    assert saved["quality"]["accuracy"] == ok(session.get("/quality"))["accuracy"]
    ok(session.patch(serving=1))
    pool, explained = session.get("/predictions").content, predict(session, TEXTS[:1], explain=True)
    assert len(explained["predictions"][0]["explanation"]["neighbours"]) == 5

    spoil(session)
    session.add(corpus(200, seed=1))
    ok(session.patch(rename={"sport": "games"}, merge={"food": "space"}, features="dfg", learner="logistic"))
    pinned = before | {"model": 1}
    assert predict(session, **options) == pinned
    assert predict(session, TEXTS[:1], explain=True) == explained
    assert session.get("/predictions").content.startswith(pool)
    assert predict(session, model="latest")["predictions"][0]["probabilities"].keys() == {"games", "space"}

    (file := tmp_path / "model").write_bytes(session.get("/model").content)
    assert file.stat().st_size == saved["bytes"]
    assert querist.load_model(file).predict(**options) == before["predictions"]

    archive = session.get("/archive").content
    ok(api.delete(session.path))
    for id in session.id, f"{session.id}-copy":  # no worker has the copy's version in memory
        ok(api.post("/v1/archives", params={"id": id}, content=archive))
        assert ok(api.post(f"/v1/sessions/{id}/predict", json=options)) == pinned
    ok(api.delete(f"{session.path}-copy"))
    assert ok(session.get("/models")) == {"models": [saved | {"served": True}], "serving": 1}
    assert ok(session.post("/models"))["version"] == 2


def test_an_archive_without_its_served_version_is_refused(session, api):
    ok(session.post("/models"))
    ok(session.patch(serving=1))
    *lines, end = gzip.decompress(session.get("/archive").content).splitlines()
    for left_out in [b'{"type":"piece"'], [b'{"type":"piece"', b'{"type":"model"']:
        rest = [line for line in lines if not line.startswith(tuple(left_out))]
        whole = b"\n".join([*rest, orjson.dumps(orjson.loads(end) | {"lines": len(rest)}), b""])
        refusal(api.post("/v1/archives?id=copy", content=gzip.compress(whole)), 422, "saved version")


def test_a_team_can_go_back_to_an_earlier_point(session, api):
    good, time = predict(session)["predictions"], datetime.now(UTC)
    eventually(lambda: (datetime.now(UTC) - time).total_seconds() > 0.002)
    spoil(session)
    by_cursor, by_time = (
        ok(session.post("/models", seq=60)),
        ok(session.post("/models", before=time.isoformat())),
    )
    assert (by_cursor["seq"], by_time["seq"], by_time["labels"]) == (60, 60, 60)
    listed = [datetime.fromisoformat(each["before"]) for each in ok(session.get("/models"))["models"]]
    assert listed == [datetime.fromisoformat(session.events()[60]["time"]), time]
    refusal(session.post("/models", before="2999-01-01T00:00:00Z"), 422, "in the future")
    for old, new in zip(good, predict(session, model=2)["predictions"], strict=True):
        assert new["probabilities"] == pytest.approx(old["probabilities"], abs=1e-4)

    same, changed = (ok(session.get(f"/models/1/compare/{other}")) for other in (2, "latest"))
    assert (same["documents"], same["differ"], same["changes"]) == (150, 0, [])
    assert changed["differ"] > 0.9
    assert changed["changes"][0]["labels"] in (["sport", "food"], ["food", "space"], ["space", "sport"])
    first, newest = changed["models"]  # the labels that count now are the spoilt ones
    assert (changed["audits"], first["model"], newest["model"]) == (150, 1, "latest")
    assert first["accuracy"] < 0.1 < 0.9 < newest["accuracy"]

    deleted = session.events()[0]["id"]
    ok(api.delete(f"{session.path}/documents/{deleted}"))
    assert ok(session.post("/models", seq=60))["labels"] == 59
    refusal(session.post("/models", seq=10_000), 422, "211 events")
    refusal(session.post("/models", before="2000-01-01T00:00:00Z"), 409, "no model")


def test_a_comparison_follows_renamed_classes_and_scores_no_model_on_what_it_learnt(new_session):
    documents = [{"id": f"d{i}", "text": f"word{i}x", "label": CLASSES[i % 3]} for i in range(60)]
    session = new_session(documents, audit_share=1)
    session.answer(1, 60)
    ok(session.post("/models"))
    ok(session.patch(rename={"sport": "games"}))
    found = ok(session.get("/models/1/compare/latest"))
    assert (found["differ"], found["audits"]) == (0, 60)
    assert found["models"][0]["right"] == found["models"][1]["right"] < 30  # each text has its own word


def test_versions_are_limited_and_the_served_one_stays(new_session, api, service):
    session = new_session(corpus(10))
    refusal(session.post("/models"), 409, "no model")
    session.answer(1, 5)
    once = {"Idempotency-Key": "save"}
    assert [ok(api.post(f"{session.path}/models", headers=once))["version"] for _ in range(2)] == [1, 1]
    for _ in range(limits.VERSIONS - 1):
        ok(session.post("/models"))
    refusal(session.post("/models"), 409, f"at most {limits.VERSIONS}")
    ok(session.patch(serving=1))
    refusal(api.delete(f"{session.path}/models/1"), 409, "served")
    ok(api.delete(f"{session.path}/models/{limits.VERSIONS}"))
    for gone in (
        session.get(f"/models/{limits.VERSIONS}"),
        session.get("/model", model=limits.VERSIONS),
        session.post("/predict", texts=["a"], model=limits.VERSIONS),
        session.patch(serving=limits.VERSIONS),
    ):
        refusal(gone, 404, f"version {limits.VERSIONS}")
    assert ok(session.post("/models"))["version"] == limits.VERSIONS + 1
    ok(api.delete(session.path))
    assert not service.redis.keys(Keys(session.id).models + "*")


def test_kept_texts_are_asked_about_first_and_are_novel_until_labelled(session, api):
    reply = predict(session, [*STRANGE, STRANGE[0], " ", *TEXTS], keep=True)
    novel = [each["novel"] for each in reply["predictions"]]
    assert all(novel[:4]) and sum(novel[5:]) <= 4
    ids = {each["id"] for each in reply["predictions"] if "id" in each}
    assert reply["kept"] == len(ids) == 3 + sum(novel[5:])
    assert predict(session, STRANGE, keep=True)["kept"] == 0

    archive = session.get("/archive").content
    ok(api.delete(session.path))
    ok(api.post("/v1/archives", content=archive))
    ok(session.patch(audit_share=0))
    session.ready()
    assert all(each["novel"] for each in predict(session, STRANGE)["predictions"])
    assert set(session.ids(count=len(ids))) == ids
    session.label(dict.fromkeys(ids, "food"))
    assert not any(each["novel"] for each in predict(session, STRANGE)["predictions"])

    pooled = corpus(150)[0]
    (unsure,) = predict(session, [pooled["text"]], precision=0.9999, keep=True)["predictions"]
    assert (unsure["accepted"], unsure["id"], session.status()["pool"]) == (
        False,
        pooled["id"],
        150 + len(ids),
    )
    refusal(session.post("/predict", ids=[pooled["id"]], keep=True), 422, "keep")


def test_drift_shows_in_the_reply_and_the_metrics(session, api):
    def recent(count):
        return eventually(lambda: (d := ok(session.get("/drift")))["recent"]["predictions"] == count and d)

    accepted = sum(each["accepted"] for each in predict(session, TEXTS * 4, precision=0.9)["predictions"])
    calm = recent(120)
    assert (calm["drifting"], calm["recent"]["targeted"], calm["recent"]["accepted"]) == (
        False,
        120,
        accepted,
    )
    ok(session.patch(serving=ok(session.post("/models"))["version"]))
    predict(session, STRANGE, model="latest")  # not the model that is served
    predict(session, STRANGE * 20)
    drift = recent(180)
    assert drift["drifting"] and sum(hour["novel"] for hour in drift["hours"]) == calm["recent"]["novel"] + 60
    metrics = api.get("/metrics").text
    for name, value in ("served_version", 1), ("drifting", 1), ("accepted_share", accepted / 120):
        assert f'querist_{name}{{session="{session.id}"}} {float(value)}' in metrics
    assert 'querist_predict_seconds_count{size="many"}' in metrics


def test_vectors_and_several_labels_are_served_too(new_session):
    documents = [
        {"id": f"v{i}", "vector": [i % 2 + i / 500, i % 3 / 2], "label": CLASSES[: i % 2 + 1]}
        for i in range(80)
    ]
    session = new_session(documents, features="vectors", multi_label=True)
    session.answer(1, 60)
    ok(session.patch(serving=ok(session.post("/models"))["version"]))
    reply = ok(session.post("/predict", vectors=[[1.1, 0.5], [40, -9]], precision=0.8, keep=True))
    near, far = reply["predictions"]
    assert (near["label"], near["novel"], near["accepted"]) == (CLASSES[:2], False, True)
    assert (far["novel"], far["accepted"], reply["kept"]) == (True, False, 1)
    assert ok(session.get("/models/latest/compare/1"))["differ"] == 0


def test_a_model_of_machine_labels_can_be_served_but_accepts_nothing(new_session):
    documents = corpus(120)
    labels = [{"id": each["id"], "label": each["label"]} for each in documents]
    weak, imported = new_session(documents), new_session()
    ok(weak.post("/labels", annotator="rule", labels=labels, weak=True))
    ok(imported.post("/documents", documents=documents))
    for session in weak, imported:
        session.ready()
        ok(session.patch(serving=ok(session.post("/models"))["version"]))
        predictions = predict(session, precision=0.6, explain=True)["predictions"]
        assert (
            sum(a["label"] == b["label"] for a, b in zip(predictions, corpus(30, seed=9), strict=True)) > 25
        )
        assert not any(each["accepted"] for each in predictions)
        assert ok(session.get("/models/1/compare/latest"))["differ"] == 0
