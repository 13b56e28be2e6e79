"""A language model whose endpoint fails, or whose session changes under it."""

import random
import threading
import time

import pytest

from fake_endpoint import Raw, completion, labelled
from harness import CLASSES, Session, eventually, free_port, ok
from llm_sessions import distinct, opaque, start, until, weak_labels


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
    eventually(lambda: len(weak_labels(session)) >= 7)  # they are logged in batches
    assert [each["label"] for each in weak_labels(session)] == ["sport"] * 7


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


def test_a_late_answer_does_not_reach_a_new_session_of_the_same_id(new_session, fake, endpoint, api):
    old, release = new_session(opaque(4)), threading.Event()
    fake.answer = lambda text: labelled("food" if text.startswith("new") or not release.wait(60) else "sport")
    start(old, endpoint, 4)
    eventually(lambda: len(fake.paid) == 4)
    ok(api.delete(old.path))
    new = Session(api, old.id, [{"id": str(number), "text": f"new w{number}"} for number in range(4)])
    release.set()
    start(new, endpoint, 4)
    assert until(new, "stopped")["calls"] == 4
    assert [each["label"] for each in weak_labels(new)] == ["food"] * 4
