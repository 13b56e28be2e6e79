"""Splitting, removing and adding classes, and what figures, versions and exports say meanwhile."""

import csv
import io

import pytest

from harness import CLASSES, corpus, ok, refusal
from querist import load_model

SPORT, FOOD, SPACE = CLASSES
BOTH = "food or space"


def joined(new_session, labels=60, size=150, **settings):
    """A session in which two true classes go by one name, and the ids that were labelled with it."""
    session = new_session(corpus(size), classes=[SPORT, BOTH], audit_share=0.5, **settings)
    ids = session.ids(count=labels)
    session.label({id: SPORT if session.truth[id] == SPORT else BOTH for id in ids})
    return session, {id for id in ids if session.truth[id] != SPORT}


def quality(session):
    """Once every label is learnt: on a busy machine the call would not wait for that by itself."""
    ok(session.post("/predict", texts=["soup"], wait=30, model="latest"))
    return ok(session.get("/quality"))


def table(session):
    response = session.get("/table", format="csv")
    assert response.is_success, response.text
    return {row["id"]: row for row in csv.DictReader(io.StringIO(response.text.lstrip("\ufeff")))}


def missing(figures):
    return [each["kind"] for each in figures["stop"]["missing"]]


@pytest.mark.parametrize("learner", ["auto", "svm"])
def test_a_split_asks_again_first_and_its_labels_teach_meanwhile(new_session, tmp_path, learner):
    session, outdated = joined(new_session, learner=learner, stop={"budget": 5})
    assert quality(session)["stop"]["advised"]
    status = ok(session.patch(split={BOTH: [FOOD, SPACE]}))
    assert ([each["name"] for each in status["classes"]], status["labelled"]) == (CLASSES, 60 - len(outdated))
    meanwhile = quality(session)
    assert missing(meanwhile) == ["changed"]
    for each in meanwhile["classes"][1:]:  # either part could be all of the old class, or none of it
        assert each["intervals"]["prevalence"]["low"] == 0 and each["intervals"]["prevalence"]["high"] > 0.5

    texts = ["garlic oven butter noodle", "rocket comet lunar probe", "striker referee league goal"]
    *parts, other = (
        each["probabilities"] for each in ok(session.post("/predict", texts=texts))["predictions"]
    )
    assert other[SPORT] > 0.5
    assert all(each[SPORT] < 0.5 and each[FOOD] == pytest.approx(each[SPACE], abs=0.05) for each in parts)
    (tmp_path / "model").write_bytes(session.get("/model").content)
    assert load_model(tmp_path / "model").predict(texts)[0]["probabilities"] == pytest.approx(
        parts[0], abs=1e-3
    )
    assert {id for id, row in table(session).items() if row["querist_source"] == "person"}.isdisjoint(
        outdated
    )
    assert BOTH not in session.get("/labels").text
    assert {
        each["id"] for each in session.events() if (each["kind"], each["label"]) == ("reopen", BOTH)
    } == outdated

    queries = session.poll(count=len(outdated))["queries"]
    assert {(each["id"], each["reason"]) for each in queries} == {(id, "changed") for id in outdated}
    session.label({id: session.truth[id] for id in outdated})
    after = quality(session)
    assert after["stop"]["advised"] and after["audits"] == 30 and after["accuracy"]["low"] > 0.7


def test_a_change_that_is_sent_twice_is_made_once(new_session):
    session, outdated = joined(new_session, 20, 40)
    for change in {"split": {BOTH: [BOTH, SPACE]}}, {"remove": [SPORT]}:
        ok(session.patch(**change))
        session.label(dict.fromkeys(outdated, BOTH))
        labelled = session.status()["labelled"]
        assert ok(session.patch(**change))["labelled"] == labelled >= len(outdated)
    assert labelled == len(outdated)
    refusal(session.patch(split={BOTH: [FOOD, "Food"]}), 422, "two or more")
    refusal(session.patch(split={BOTH: [FOOD, SPORT]}, remove=[BOTH]), 422, "twice")
    refusal(session.patch(remove=["nothing"]), 422, "Unknown class")
    ok(session.patch(find=SPACE))
    refusal(session.patch(remove=[SPACE]), 422, "`find`")
    assert ok(session.patch(remove=[SPACE, BOTH], find=None))["classes"] == []


def test_a_version_outlives_its_classes(new_session, api):
    session, _ = joined(new_session, 30, 60)
    session.ready()
    ok(session.post("/models"))
    ok(session.patch(serving=1))
    ok(session.patch(split={BOTH: [FOOD, SPACE]}, remove=[SPORT]))
    session.label({id: label for id, label in list(session.truth.items())[:30] if label != SPORT})
    assert ok(session.post("/predict", texts=["garlic oven butter"]))["predictions"][0]["label"] == BOTH
    assert quality(session)["table"]["model"] == 1
    right = [
        row["querist_label"] == session.truth[id]
        for id, row in table(session).items()
        if row["querist_source"] == "model" and session.truth[id] != SPORT
    ]
    assert sum(right) >= 0.85 * len(right) > 0  # the newest model chooses between the parts
    compared = ok(session.get("/models/1/compare/latest"))
    assert compared["differ"] == 1 and BOTH in compared["changes"][0]["labels"]
    ok(api.post(f"/v1/archives?id={session.id}-copy", content=session.get("/archive").content))
    ok(api.delete(f"{session.path}-copy"))


@pytest.mark.parametrize("multi_label", [False, True])
def test_a_served_version_gives_no_table_while_there_are_no_classes(new_session, multi_label):
    session = new_session(corpus(20), multi_label=multi_label)
    session.answer(1, count=10)
    ok(session.post("/models"))
    ok(session.patch(serving=1, remove=CLASSES))
    session.ready()
    assert {row["querist_label"] for row in table(session).values()} == {""}
    assert ok(session.get("/quality"))["table"]["model"] is None
    assert ok(session.post("/predict", texts=["soup"]))["model"] == 1


def test_with_several_labels_a_removal_keeps_the_others(new_session):
    session = new_session(corpus(12), multi_label=True)
    session.label(
        {"d0-0": [SPORT, FOOD], "d0-1": [FOOD], "d0-2": [], "d0-3": [SPORT, SPACE], "d0-4": [SPACE]}
    )
    assert ok(session.patch(remove=[FOOD]))["labelled"] == 4
    assert ok(session.get("/documents/d0-0"))["label"] == [SPORT]
    assert ok(session.patch(split={SPACE: ["moon", "sun"]}))["labelled"] == 2
    assert set(session.ids(count=3)) == {"d0-1", "d0-3", "d0-4"}
    assert quality(session)["labels"] == 2


def test_an_added_class_lists_its_likely_labels_and_holds_the_finish_back(new_session):
    session = new_session(corpus(90), classes=[SPORT, FOOD], finish={})
    session.label({id: FOOD if label == SPACE else label for id, label in session.truth.items()})
    assert quality(session)["finish"]["phase"] == "done"
    stale = {id for id, label in session.truth.items() if label == SPACE}
    ok(session.patch(classes=CLASSES))
    session.label(dict.fromkeys(sorted(stale)[:3], SPACE))

    meanwhile = quality(session)
    assert missing(meanwhile) == ["changed"] and meanwhile["finish"]["guaranteed"] < 0.1
    assert meanwhile["table"]["accuracy"] is None
    intervals = meanwhile["classes"][2]["intervals"]
    assert not intervals or intervals["prevalence"]["high"] > len(stale) / 90
    answers = 0
    while listed := [
        each["id"] for each in ok(session.get("/review"))["review"] if each["reason"] == "changed"
    ]:
        assert answers or set(listed[:5]) <= stale
        session.label({id: session.truth[id] for id in listed})
        answers += len(listed)
    after = quality(session)
    assert after["stop"]["advised"] and answers < 2 * len(stale) + 20
    assert after["classes"][2]["labels"] == len(stale)


def test_a_vote_that_a_split_leaves_alone_on_its_document_is_reviewed(new_session):
    session, outdated = joined(new_session, 20, 40)
    session.label({(id := min(outdated)): SPORT}, "bob")
    session.label({id: BOTH}, "cy")
    ok(session.patch(split={BOTH: [FOOD, SPACE]}))
    session.label({each: session.truth[each] for each in outdated - {id}})
    assert missing(quality(session)) == ["changed"]
    assert ok(session.get("/review"))["review"][0]["id"] == id
    ok(session.post("/labels", annotator="lead", labels=[{"id": id, "label": FOOD, "final": True}]))
    assert "changed" not in missing(quality(session))
