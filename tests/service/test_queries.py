import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import CLASSES, corpus, eventually, ok, refusal


def skip(session, annotator, *ids, kind="skip"):
    ok(session.post("/labels", annotator=annotator, labels=[{"id": id, kind: True} for id in ids]))


@pytest.mark.parametrize("strategy", ["auto", "uncertainty", "ers-us", "ers-fpl", "husf", "furthest-first"])
def test_queries_flow_with_no_labels_and_with_one_class(new_session, strategy):
    session = new_session(corpus(30), strategy=strategy)
    first = session.poll()
    assert first["fresh"]
    assert first["queries"][0]["suggestion"] is None
    asked = []
    for _ in range(4):
        asked += session.ids()
        session.label({asked[-1]: "food"})
    assert len(set(asked)) == 4
    assert session.poll()["queries"][0]["suggestion"] in CLASSES


def test_no_document_goes_to_two_annotators(new_session):
    session = new_session(corpus(240), check_share=0)

    def work(annotator):
        got = []
        while ids := session.ids(annotator, count=3, wait=0):
            got += ids
            session.label({id: session.truth[id] for id in ids}, annotator)
        return got

    with ThreadPoolExecutor(8) as team:
        served = [id for ids in team.map(work, "abcdefgh") for id in ids]
    assert sorted(served) == sorted(session.truth)
    assert session.poll(wait=0)["empty_because"] == "all_labelled"


def test_open_leases_come_first_until_released(new_session):
    session = new_session(corpus(4))
    mine = session.ids(count=2)
    assert session.ids() == mine[:1]
    assert session.ids(count=3)[:2] == mine
    assert len(session.ids("bob", count=4)) == 1
    assert session.poll("cy", wait=0)["empty_because"] == "all_leased"
    assert ok(session.post("/releases", annotator="bob", ids=mine)) == {"released": 0}
    assert ok(session.post("/releases", annotator="ann", ids=mine[1:])) == {"released": 1}
    assert session.ids("cy") == mine[1:]


def test_an_expired_lease_returns_to_the_pool(new_session):
    session = new_session(corpus(1), lease_seconds=0.2)
    assert session.ids("ann") == session.ids("bob") == ["d0-0"]


def test_a_skipped_document_goes_to_others_last_and_back_on_undo(new_session):
    session = new_session(corpus(3))
    (skipped,) = session.ids()
    skip(session, "ann", skipped)
    assert skipped not in session.answer(2)
    assert session.poll(wait=0)["empty_because"] == "only_skipped"
    assert session.ids("bob") == [skipped]
    ok(session.post("/releases", annotator="bob"))
    skip(session, "ann", skipped, kind="retract")
    assert session.ids() == [skipped]


def test_a_long_poll_wakes_when_documents_arrive(new_session):
    session = new_session()
    assert session.poll(wait=0.05) == {"queries": [], "fresh": True, "empty_because": "no_documents"}
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(session.ids)
        session.add(corpus(1))
        assert waiting.result() == ["d0-0"]


def test_a_batch_larger_than_the_ranking_is_served_even_without_waiting(new_session):
    session = new_session(corpus(400))
    hurried = session.poll(count=200, wait=0)
    assert len({query["id"] for query in hurried["queries"]}) == 200
    assert not hurried["fresh"]
    patient = session.poll("bob", count=150)
    assert patient["fresh"]
    assert "random" not in {query["reason"] for query in patient["queries"]}


def test_a_late_retry_cannot_undo_a_correction(new_session):
    session = new_session(corpus(2))

    def send(label, key):
        body = {"annotator": "ann", "labels": [{"id": "d0-0", "label": label}]}
        return session.api.post(session.path + "/labels", json=body, headers={"Idempotency-Key": key})

    for label, key in ("food", "1"), ("food", "2"), ("space", "3"), ("food", "1"):
        assert ok(send(label, key)) == {"accepted": 1}
    refusal(send("sport", "1"), 422, "Idempotency-Key")
    assert [event["label"] for event in session.events()] == ["food", "space"]
    assert ok(session.get("/events", after=1))["events"][0]["cursor"] == 2
    assert json.loads(session.get("/labels").text)["label"] == "space"


def test_overlap_takes_a_majority_and_sends_ties_to_review(new_session):
    session = new_session(corpus(12), overlap=2)
    first = session.answer(6)
    assert session.ids("bob", count=6) == first
    wrong = next(name for name in CLASSES if name != session.truth[first[0]])
    session.label({id: session.truth[id] for id in first} | {first[0]: wrong}, "bob")
    assert not set(session.ids("cy", count=12)) & set(first)
    assert ok(session.get("/annotators"))["agreement"]["observed"] == pytest.approx(5 / 6)
    top = ok(session.get("/review"))["review"][0]
    assert (top["id"], top["label"], top["reason"]) == (first[0], wrong, "tie")
    session.label({first[0]: session.truth[first[0]]}, "cy")
    assert ok(session.get(f"/documents/{first[0]}"))["label"] == session.truth[first[0]]
    assert "tie" not in {each["reason"] for each in ok(session.get("/review"))["review"]}


def test_a_session_stops_itself_only_if_asked_to(new_session):
    session = new_session(corpus(30), stop={"budget": 4})
    session.answer(4)
    assert ok(session.get("/quality"))["stop"]["advised"]
    assert session.answer(1)
    ok(session.patch(stop={"budget": 7, "automatic": True}))
    assert len(session.answer(1, count=10)) == 2
    assert session.poll(wait=0)["empty_because"] == "stopped"
    assert session.status()["stopped"]


def test_audits_show_no_suggestion_and_feed_the_estimate(new_session):
    session = new_session(corpus(200))
    session.answer(4, count=5)
    assert ok(session.get("/quality"))["accuracy"] is None
    ok(session.patch(extra_audits=20))
    audits = session.poll(count=20)["queries"]
    assert {(query["reason"], query["suggestion"]) for query in audits} == {("audit", None)}
    session.answer(1, count=20)
    quality = ok(session.get("/quality"))
    assert 0.5 < quality["accuracy"]["low"] <= quality["accuracy"]["estimate"] <= quality["accuracy"]["high"]
    assert [point["labels"] for point in quality["curve"]] == [10, 20, 40]
    gauge = f'querist_accuracy{{bound="low",session="{session.id}"}} {quality["accuracy"]["low"]}'
    eventually(lambda: gauge in session.api.get("/metrics").text)
