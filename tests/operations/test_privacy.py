import json

from deployment import PASSWORD
from harness import KEY, Session, corpus, eventually, ok
from querist.store.layout import REWRITE_DUE


def on_disk(redis):
    """What Redis's files hold once no rewrite is due or running."""

    def settled():
        due, info = redis.client.exists(REWRITE_DUE), redis.client.info()
        return not (due or info["aof_rewrite_in_progress"] or info["aof_rewrite_scheduled"])

    eventually(settled)
    return b"".join(path.read_bytes() for path in redis.folder.rglob("*.aof*") if path.is_file())


def test_deleting_leaves_no_text_and_no_key(victim, redis):
    private, kept = "zebra quokka ocelot", "walrus heron gecko"
    session = Session(victim.api, "forgotten", overlap=2, features="auto")
    session.add([*corpus(20), {"id": "private", "text": private, "metadata": {"by": "Zoltan"}}])
    session.add([{"id": "kept", "text": kept}])
    session.label({"private": "food", "d0-0": "sport"})
    ok(session.post("/labels", annotator="cy", labels=[{"id": "private", "skip": True, "note": "Yolanda"}]))
    headers = {"Idempotency-Key": "once"}
    ok(victim.api.patch(session.path, json={"instructions": "Be brief."}, headers=headers))
    session.poll("bob", count=40)
    ok(session.get("/quality"))
    assert private.encode() in (files := on_disk(redis)) and b"Yolanda" in files
    embeddings = redis.client.hlen("querist:{forgotten}:derived:embeddings")

    ok(victim.api.delete(f"{session.path}/documents/private"))
    files = on_disk(redis)
    assert kept.encode() in files
    assert private.encode() not in files and b"Zoltan" not in files and b"Yolanda" not in files
    assert redis.client.hlen("querist:{forgotten}:derived:embeddings") == embeddings - 1

    ok(victim.api.delete(session.path))
    files = on_disk(redis)
    assert kept.encode() not in files and b"{forgotten}" not in files
    assert not redis.client.keys("*forgotten*")
    assert not any(redis.client.sismember(key, "forgotten") for key in redis.client.scan_iter(_type="set"))
    assert "forgotten" not in victim.api.get("/metrics").text


def test_predictions_and_their_explanations_never_reach_the_disk(victim, redis):
    session = Session(
        victim.api, "passing", [*corpus(20), {"id": "stored", "text": "Pangolin", "label": "food"}]
    )
    session.answer(1, count=21)
    ok(session.post("/models"))
    rewrites = on_disk(redis) and redis.client.info()["aof_rewrites"]
    for model in ("latest", 1):
        ok(session.post("/predict", texts=["axolotl recipe"], model=model, explain=True, wait=30))
        (explained,) = ok(session.post("/predict", ids=["stored"], model=model, explain=True))["predictions"]
        assert "pangolin" in str(explained["explanation"]["terms"])
    files = on_disk(redis)
    assert b"Pangolin" in files and redis.client.info()["aof_rewrites"] == rewrites
    assert b"pangolin" not in files and b"axolotl" not in files
    assert b'"querist.predict"' in files and b"celery-task-meta" not in files  # whose bodies are in base64


def test_logs_and_metrics_hold_no_secret_and_no_document(victim, redis, log):
    api, word = victim.api, "confidential"
    key = ok(api.post("/v1/keys", json={"role": "writer"}))["key"]
    token = ok(api.post("/v1/sign-in-links", json={"role": "monitor"}))["url"].split("=")[1]
    stored = on_disk(redis)
    assert key.encode() not in stored and token.encode() not in stored
    signed_in = ok(api.post("/v1/sign-in", json={"token": token}))["key"]

    session = Session(victim.client(key), "discreet", corpus(10))
    session.add([{"id": f"{word}-id", "text": f"{word} text", "metadata": {word: 1}, "label": "food"}])
    session.answer(1, count=11)
    ok(session.post("/predict", texts=[word], explain=True, wait=30))
    ok(session.get(f"/documents/{word}-id/history"))
    ok(session.get("/documents", search=word))
    refused = [
        session.post("/documents", documents=[{"text": word, "label": word}]),
        session.get(f"/{word}"),
        api.post("/v1/archives", content=word),
        victim.client(f"{word}-key").get("/v1/me", headers={"X-Request-Id": "traced-1"}),
    ]
    assert [reply.status_code for reply in refused] == [422, 404, 422, 401]
    assert refused[-1].headers["x-request-id"] == "traced-1"

    eventually(lambda: "traced-1" in log.read_text())
    (line,) = [json.loads(line) for line in log.read_text().splitlines() if "traced-1" in line]
    assert (line["request_id"], line["status"], line["level"]) == ("traced-1", 401, "INFO")
    told = log.read_text() + api.get("/metrics").text
    for secret in (word, KEY, key, token, signed_in, PASSWORD, "p%40ss"):
        assert secret not in told
