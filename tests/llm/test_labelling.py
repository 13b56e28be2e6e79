"""A language model labels a session: the budget, the choice of rows, the faults and who may do what."""

import gzip
import random
import threading
import time
from collections import Counter

import pytest

from fake_endpoint import Raw, completion, labelled
from harness import CLASSES, corpus, eventually, free_port, ok, refusal


def distinct(size, seed=0):
    return [each | {"text": f"{each['text']} n{seed}x{n}"} for n, each in enumerate(corpus(size, seed))]


def opaque(size):
    """Documents whose words say nothing of their labels, so that the session's model stays in doubt."""
    rng = random.Random(0)
    return [each | {"label": rng.choice(CLASSES)} for each in distinct(size)]


def knows(fake, documents):
    truth = {each["text"]: each["label"] for each in documents}
    fake.answer = lambda text: labelled(truth[text])


def until(session, state, cause=None):
    def reached():
        status = session.status()["llm_status"]
        return status["state"] == state and cause in (None, status["cause"]) and status

    return eventually(reached)


def start(session, endpoint, budget, **more):
    ok(session.patch(llm={"endpoint": endpoint, "budget": budget, **more}))


def weak_labels(session):
    return [each for each in session.events() if each["origin"] == "weak"]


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


def test_it_gives_up_on_a_source_that_is_no_better_than_the_model(new_session, fake, endpoint):
    vague = [{"id": f"v{n}", "text": f"today people often w{n}"} for n in range(400)]
    session = new_session((documents := distinct(60)) + vague)
    session.label({each["id"]: each["label"] for each in documents})
    fake.answer = lambda text: labelled(random.Random(text).choice(CLASSES))
    start(session, endpoint, 1000, concurrency=1)
    assert "no better" in until(session, "stopped", "no_better")["message"]
    assert len(fake.paid) < 200


def test_documents_that_fail_are_counted_and_the_others_go_on(new_session, fake, endpoint):
    session = new_session(documents := opaque(20))
    texts = [each["text"] for each in documents]
    replies = {
        texts[0]: completion(None, refusal="No."),
        texts[1]: completion('{"label": "hacked", "id": "d0-5"}'),
        texts[2]: Raw(400, {"error": {"code": "context_length_exceeded"}}),
        texts[3]: Raw(500),
    }
    fake.fault = lambda body: replies.get(body["messages"][-1]["content"])
    start(session, endpoint, 100)
    status = until(session, "stopped")
    assert status["failures"] == {"refused": 1, "no_class": 1, "too_long": 1, "server_error": 3}
    assert (status["spent"], status["labels"], session.status()["error"]) == (20, 16, None)
    assert {each["id"] for each in weak_labels(session)} == {each["id"] for each in documents[4:]}


def test_a_model_that_never_names_a_class_does_not_get_the_whole_budget(new_session, fake, endpoint):
    session = new_session(opaque(100))
    fake.answer = lambda _: completion("As a language model...")
    start(session, endpoint, 100, concurrency=1)
    assert until(session, "stopped", "failing")["spent"] == 20
    fake.answer = lambda _: labelled("food")
    ok(session.patch(instructions="Answer in JSON."))
    assert until(session, "stopped", "budget")["labels"] == 80


def test_a_wrong_key_or_a_dead_server_costs_nothing_and_labelling_goes_on(new_session, fake, endpoint, api):
    session, path = new_session(opaque(40)), f"/v1/endpoints/{endpoint}"
    ok(api.put(path, json={"url": fake.url, "model": "m", "api_key": "sk-expired"}))
    start(session, endpoint, 10)
    status = until(session, "waiting", "wrong_key")
    assert "refuses the key" in status["message"] and "sk-expired" not in str(session.status())
    assert len(session.answer(1)) == 1 and session.status()["failing"] == ["llm"]
    ok(api.put(path, json={"url": f"http://127.0.0.1:{free_port()}/v1", "model": "m"}))
    until(session, "waiting", "unreachable")
    ok(api.delete(path))
    eventually(lambda: "no endpoint" in (session.status()["error"] or ""))
    ok(api.put(path, json={"url": fake.url, "model": "m", "api_key": fake.key}))
    assert until(session, "stopped", "budget")["labels"] == len(fake.paid) == 10
    assert not session.status()["error"]


def test_retry_after_holds_also_across_a_change_of_settings(new_session, fake, endpoint):
    session = new_session(opaque(10))
    fake.fault = lambda _: len(fake.requests) == 1 and Raw(429, "", [("Retry-After", "2")])
    start(session, endpoint, 5, concurrency=1)
    eventually(lambda: fake.requests)
    ok(session.patch(instructions="Hurry."))
    assert until(session, "stopped", "budget")["failures"] == {"rate_limited": 1}
    assert fake.times[1] - fake.times[0] >= 2 and len(fake.paid) == 5


def test_answers_in_flight_survive_changes_of_classes_and_deletions(new_session, fake, endpoint, api):
    session, release = new_session(documents := opaque(8)), threading.Event()
    fake.answer = lambda _: release.wait(60) and labelled("food")
    start(session, endpoint, 8, concurrency=8)
    eventually(lambda: len(fake.paid) == 8)  # all at once
    ok(api.delete(f"{session.path}/documents/{documents[0]['id']}"))
    ok(session.patch(rename={"sport": "food", "food": "sport"}, llm=None))
    release.set()
    assert [each["label"] for each in eventually(lambda: weak_labels(session))] == ["sport"] * 7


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


def test_a_certificate_waits_for_the_calls_and_then_ends_them(new_session, fake, endpoint):
    def phase():
        return ok(session.get("/quality", wait=30))["finish"]["phase"]

    session, release = new_session(documents := distinct(900)), threading.Event()
    fake.fault = lambda _: not release.wait(60)
    start(session, endpoint, 4)
    eventually(lambda: fake.requests)
    ok(session.patch(finish={"accuracy": 0.9}))
    session.label({each["id"]: each["label"] for each in documents[:150]})
    session.answer(3, 20)
    assert phase() == "learning"
    release.set()
    eventually(lambda: phase() == "checking")
    start(session, endpoint, 500)
    assert until(session, "stopped", "frozen")["spent"] == 4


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


@pytest.mark.parametrize("seed", [0, 3])
def test_whatever_happens_no_document_is_paid_twice_and_no_answer_is_lost(
    new_session, fake, endpoint, api, seed
):
    rng, documents = random.Random(seed), opaque(150)
    session, budgets, deleted = new_session(documents[:60]), [20], set()
    truth, name = (
        {each["text"]: each["label"] for each in documents},
        dict(zip(CLASSES, CLASSES, strict=True)),
    )

    def fault(body):
        if random.Random(len(fake.requests)).random() < 0.05:
            return Raw(429, "", [("Retry-After", "0.05")])
        offered = body["response_format"]["json_schema"]["schema"]["properties"]["label"]["enum"]
        fake.paid.append(text := body["messages"][-1]["content"])
        time.sleep(0.03)
        return labelled(offered[CLASSES.index(truth[text])])

    def rename():
        old = name[original := rng.choice(CLASSES)]
        name[original] = f"{old}x"
        ok(session.patch(rename={old: name[original]}))

    def delete():
        deleted.add(id := rng.choice(sorted(session.truth.keys() - deleted)))
        ok(api.delete(f"{session.path}/documents/{id}"))

    def set_budget():
        budgets.append(max(0, budgets[-1] + rng.randint(-5, 20)))
        start(session, endpoint, budgets[-1], concurrency=rng.randint(1, 8))

    fake.fault = fault
    actions = [
        *(rename, delete, set_budget, set_budget),
        lambda: ok(session.patch(llm=None)),
        lambda: session.add(documents[len(session.truth) :][:10]),
        lambda: session.label({id: name[session.truth[id]] for id in session.ids(count=3)}),
        lambda: session.post("/llm/preview", endpoint=endpoint, budget=budgets[-1]),
    ]
    for _ in range(25):
        rng.choice(actions)()
        time.sleep(rng.random() / 5)
        assert len(fake.paid) <= max(budgets)
    set_budget()
    assert until(session, "stopped")["spent"] - len(fake.paid) in range(len(deleted) + 1)
    assert 20 < len(fake.paid) == len(set(fake.paid)) <= max(budgets)
    expected = {each["id"]: name[each["label"]] for each in documents if each["text"] in fake.paid}
    logged = {each["id"]: each["label"] for each in weak_labels(session)}
    assert {id: logged.get(id) for id in expected.keys() - deleted}.items() <= expected.items()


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
