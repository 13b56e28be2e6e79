"""Teams over HTTP: second opinions, gold questions, weighted votes and mixed pairs."""

import json
import random
from collections import Counter
from itertools import combinations

import pytest
from click.testing import CliRunner

from harness import CLASSES, corpus, ok
from querist.cli import main

ERRORS = {"ann": 0.05, "bob": 0.05, "cy": 0.05, "sam": 0.6}


def take_turns(session, errors, turns, count):
    """Returns each query with whom it went to."""
    rng, asked = random.Random(0), []
    for name in [*errors] * turns:
        queries = session.poll(name, count)["queries"]
        asked += [(name, query) for query in queries]
        labels = {query["id"]: session.truth[query["id"]] for query in queries}
        for id, truth in labels.items():
            if rng.random() < errors[name]:
                labels[id] = rng.choice([each for each in CLASSES if each != truth])
        session.label(labels, name)
    return asked


def team_of(session):
    return {each["name"]: each for each in ok(session.get("/annotators"))["annotators"]}


def test_a_careless_person_is_found_checked_and_outweighed(new_session, service):
    session = new_session(corpus(400))
    asked = take_turns(session, ERRORS, 7, 10)
    checks = [query for _, query in asked if query["reason"] == "check"]
    assert 0.1 < len(checks) / len(asked) <= 0.2
    assert all(query["suggestion"] is query["probabilities"] is None for query in checks)
    assert max(Counter((name, query["id"]) for name, query in asked).values()) == 1
    team = team_of(session)
    assert [name for name in team if team[name]["far_worse"]] == ["sam"]
    assert team["sam"]["accuracy"]["high"] < team["ann"]["accuracy"]["low"]

    def cli(*arguments):
        environment = {"QUERIST_URL": service.url, "QUERIST_API_KEY": service.key}
        return CliRunner().invoke(main, ["annotators", *arguments], env=environment).output

    assert "sam errs far more often" in cli("list", session.id)
    assert "Nobody called" in cli("check", session.id, "sma")
    left = team["sam"]["unchecked"]
    assert f"{left} labels" in cli("check", session.id, "sam")
    assert {query["reason"] for query in session.poll("dee", 10)["queries"]} == {"check"}
    session.answer(left // 10 + 1, 10, "dee")
    assert team_of(session)["sam"]["unchecked"] == 0

    # The newest vote is the careless person's, and loses wherever the label is shown.
    id = next(
        each["id"]
        for each in ok(session.get("/documents", annotator="ann"))["documents"]
        if len(each["votes"]) == 1
    )
    label = ok(session.get(f"/documents/{id}"))["label"]
    session.label({id: next(each for each in CLASSES if each != label)}, "sam")
    session.ready()
    shown = [
        ok(session.get(f"/documents/{id}"))["label"],
        *(each["label"] for each in map(json.loads, session.get("/labels").iter_lines()) if each["id"] == id),
        *(each["label"] for each in ok(session.get("/review", count=999))["review"] if each["id"] == id),
        *(
            each["querist_label"]
            for each in map(json.loads, session.get("/table", format="jsonl").iter_lines())
            if each["id"] == id
        ),
    ]
    assert shown == [label] * 4
    assert id in {each["id"] for each in ok(session.get("/documents", label=label, limit=999))["documents"]}


def test_final_decisions_are_gold_questions_for_everyone_but_their_author(new_session):
    session = new_session(corpus(200), check_share=0.5)
    decided = take_turns(session, {"ann": 0}, 1, 30)
    labels = [{"id": query["id"], "label": session.truth[query["id"]], "final": True} for _, query in decided]
    ok(session.post("/labels", annotator="lead", labels=labels))
    gold = {each["id"] for each in labels}
    asked = take_turns(session, {"bob": 1, "lead": 0}, 4, 10)
    assert {name for name, query in asked if query["id"] in gold} == {"bob"}
    assert all(ok(session.get(f"/documents/{id}"))["label"] == session.truth[id] for id in gold)


def test_a_check_that_is_given_back_leaves_no_trace_and_a_skip_counts_as_its_answer(new_session):
    session = new_session(corpus(4), check_annotators=["ann"])
    first, second = session.answer(1, 2)
    assert session.ids("bob", 2) in ([first, second], [second, first])
    session.label({first: CLASSES[0], second: CLASSES[1]})  # a correction is no answer to the check
    ok(session.post("/releases", annotator="bob", ids=[first]))
    ok(session.post("/labels", annotator="bob", labels=[{"id": second, "skip": True}]))
    session.label({first: CLASSES[2]}, "cy")
    assert [each["annotator"] for each in session.events() if each["reason"] == "requested"] == ["bob"]
    assert second not in session.ids("bob", 4) and session.ids("cy", 4) == [second]


@pytest.mark.parametrize("count", [1, 8])
def test_pairs_mix_when_people_poll_in_turn(new_session, count):
    session = new_session(corpus(32 * (1 + count // 4)), overlap=2, check_share=0, strategy="random")
    people = list(ERRORS)
    while ok(session.get("/documents", labelled=False))["documents"]:
        for name in people:
            session.label({id: session.truth[id] for id in session.ids(name, count, wait=0)}, name)
    for name in people * 2:
        session.label({id: session.truth[id] for id in session.ids(name, 99, wait=0)}, name)
    voters = [tuple(sorted(each["votes"])) for each in ok(session.get("/documents", limit=999))["documents"]]
    assert set(voters) == set(combinations(people, 2))
    assert max(Counter(voters).values()) < 0.35 * len(voters)
