"""A language model labels a session: the budget, the choice of rows, and who may do what."""

import gzip
import random
from collections import Counter

from fake_endpoint import completion, labelled
from harness import CLASSES, eventually, ok, refusal
from llm_sessions import distinct, knows, opaque, start, until, weak_labels


def test_it_starts_without_a_label_and_keeps_to_its_budget(new_session, fake, endpoint, api):
    session = new_session(documents := opaque(120))
    knows(fake, documents)
    assert session.status()["llm_status"] is None and not fake.requests
    start(session, endpoint, 30, concurrency=16)
    status = until(session, "stopped", "budget")
    assert [status[name] for name in ("spent", "calls", "labels", "prompt_tokens")] == [30, 30, 30, 3000]
    assert status["host"] in fake.url and len(fake.requests) == 30
    events = weak_labels(session)
    assert {(each["annotator"], each["confidence"]) for each in events} == {(f"llm:{endpoint}", 0.9)}
    assert len(events) == 30 and all(each["label"] == session.truth[each["id"]] for each in events)
    assert session.status()["labelled"] == 0
    assert (
        f'querist_llm_calls_total{{endpoint="{endpoint}",session="{session.id}"}} 30'
        in api.get("/metrics").text
    )

    ok(api.delete(f"{session.path}/annotators/llm:{endpoint}", params={"labels": "discard"}))
    ok(session.patch(llm=None))
    start(session, endpoint, 500)
    assert until(session, "stopped", "all_sent")["spent"] == 120
    assert Counter(fake.paid) == Counter(each["text"] for each in documents)


def test_examples_are_peoples_nearest_labels_and_never_audits(new_session, fake, endpoint):
    session = new_session(documents := opaque(100), audit_share=0.4)
    knows(fake, documents)
    session.answer(2, 15)
    text = {each["id"]: each["text"] for each in documents}
    reasons = {text[each["id"]]: each["reason"] for each in session.events()}
    start(session, endpoint, 40)
    until(session, "stopped", "budget")
    assert "audit" in {reasons.get(each) for each in fake.paid}  # they measure the source
    assert 10 < sum(each in reasons for each in fake.paid) <= 20
    topic, same = {each["text"]: each["label"] for each in distinct(100)}, []
    for request in fake.requests:
        *examples, document = (turn["content"] for turn in request["messages"][1::2])
        assert len(examples) == 6 and document not in examples
        assert all(reasons[each] != "audit" for each in examples)
        same.append(topic[examples[-1]] == topic[document])
    assert sum(same) > 0.6 * len(same)


def test_doubtful_rows_go_first_and_sure_ones_not_at_all(new_session, fake, endpoint):
    vague = [{"id": f"v{n}", "text": f"today people often w{n}", "label": "food"} for n in range(10)]
    session = new_session(distinct(400) + vague)
    session.label(dict(list(session.truth.items())[:150]))
    start(session, endpoint, 1000, concurrency=1)
    assert "would not help" in until(session, "stopped", "no_gain")["message"]
    assert sum(each["text"] in fake.paid[:40] for each in vague) >= 8 and len(fake.paid) < 200


def test_a_row_that_no_class_fits_is_sent_only_once_a_class_is_added(new_session, fake, endpoint):
    session = new_session(documents := opaque(8))
    ok(session.post("/labels", annotator="ann", labels=[{"id": documents[0]["id"], "none_of_these": True}]))
    session.ready()
    start(session, endpoint, 100)
    until(session, "stopped")
    assert fake.paid and documents[0]["text"] not in fake.paid
    ok(session.patch(classes=[*CLASSES, "cars"]))
    eventually(lambda: documents[0]["text"] in fake.paid)


def test_it_gives_up_on_a_source_that_is_no_better_than_the_model(new_session, fake, endpoint):
    vague = [{"id": f"v{n}", "text": f"today people often w{n}"} for n in range(400)]
    session = new_session((documents := distinct(60)) + vague)
    session.label({each["id"]: each["label"] for each in documents})
    fake.answer = lambda text: labelled(random.Random(text).choice(CLASSES))
    start(session, endpoint, 1000, concurrency=1)
    assert "no better" in until(session, "stopped", "no_better")["message"]
    assert len(fake.paid) < 200


def test_a_multi_label_session_gets_sets_of_classes(new_session, fake, endpoint):
    session = new_session(documents := distinct(12), multi_label=True)
    fake.answer = lambda text: labelled([] if text == documents[0]["text"] else ["space", "sport"])
    start(session, endpoint, 100)
    until(session, "stopped", "all_sent")
    assert Counter(tuple(each["label"]) for each in weak_labels(session)) == {(): 1, ("sport", "space"): 11}


def test_in_a_search_its_answers_rank_the_records_and_none_counts_as_read(new_session, fake, endpoint):
    documents = [each | {"label": "yes" if n % 15 == 7 else "no"} for n, each in enumerate(distinct(150))]
    session = new_session(documents, classes=["yes", "no"], find="yes")
    knows(fake, documents)
    start(session, endpoint, 150)
    until(session, "stopped")
    assert (ok(session.get("/quality"))["find"]["found"], session.status()["labelled"]) == (0, 0)
    assert sum(session.truth[id] == "yes" for id in session.answer(3, 5)) >= 9


def test_a_preview_shows_the_cost_and_is_not_paid_for_twice(new_session, fake, endpoint):
    session = new_session(opaque(50), instructions="Mind the irony.")
    shown = ok(session.post("/llm/preview", endpoint=endpoint, budget=14))
    assert (shown["documents"], shown["tokens"]) == (14, {"prompt": 1400, "completion": 140})
    assert shown["prompt"] in [each["messages"] for each in fake.requests]
    assert {each["text"] for each in shown["answers"]} == set(fake.paid) and len(fake.paid) == 10
    assert not session.events() and session.status()["llm"] is None
    start(session, endpoint, 14)
    until(session, "stopped", "budget")
    assert len(weak_labels(session)) == len(set(fake.paid)) == len(fake.paid) == 14
    refusal(session.post("/llm/preview", endpoint=endpoint, budget=1000), 409, "spent")


def test_a_restored_session_calls_nothing_and_remembers_what_was_paid(new_session, fake, endpoint, api):
    session = new_session(opaque(30))
    fake.fault = lambda _: len(fake.requests) == 1 and completion("No idea.")
    start(session, endpoint, 10, concurrency=1)
    until(session, "stopped", "budget")
    archive = session.get("/archive").content
    assert fake.key.encode() not in gzip.decompress(archive)
    ok(api.delete(session.path))
    assert ok(api.post("/v1/archives", content=archive))["llm"] is None
    session.ready()
    start(session, endpoint, 100)
    assert until(session, "stopped", "all_sent")["spent"] == len(fake.requests) == 30


def test_only_admins_send_texts_anywhere(service, api, new_session, fake, endpoint):
    session, llm = new_session(distinct(5)), {"endpoint": endpoint, "budget": 0}
    writer, limited = (
        service.client(ok(api.post("/v1/keys", json=grant))["key"])
        for grant in ({"role": "writer"}, {"role": "admin", "sessions": [session.id]})
    )
    remote = {"name": "auto", "encoder": f"endpoint:{endpoint}"}
    for body in {"llm": llm}, {"features": remote}:
        refusal(writer.patch(session.path, json=body), 403)
        refusal(writer.post("/v1/sessions", json={"id": "theirs", "classes": CLASSES} | body), 403)
    refusal(writer.post(f"{session.path}/llm/preview", json=llm), 403)
    refusal(writer.get("/v1/endpoints"), 403)
    for client in writer, limited:
        refusal(client.put(f"/v1/endpoints/{endpoint}", json={"url": fake.url, "model": "m"}), 403)
        refusal(client.delete(f"/v1/endpoints/{endpoint}"), 403)
    refusal(session.patch(llm=llm | {"endpoint": "missing"}), 422, "no endpoint")
    ok(session.patch(llm=llm))
    refusal(writer.patch(session.path, json={"llm": llm | {"budget": 5}}), 403)
    ok(writer.patch(session.path, json={"llm": llm, "instructions": "Unchanged, it may be sent back."}))
    assert not fake.requests


def test_the_key_is_in_no_reply_and_not_in_redis(service, api, fake, endpoint):
    listed = api.get("/v1/endpoints")
    assert fake.key not in listed.text and ok(listed)["endpoints"][-1]["has_key"]
    assert fake.key.encode() not in service.redis.hget("querist:endpoints", endpoint)
    for wrong in (
        {"url": f"http://ann:{fake.key}@localhost/v1"},
        {"url": "ftp://x"},
        {"api_key": f"{fake.key}\n."},
    ):
        refused = api.put("/v1/endpoints/wrong", json={"url": fake.url, "model": "m"} | wrong)
        assert refused.status_code == 422 and fake.key not in refused.text
