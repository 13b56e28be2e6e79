import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from harness import corpus, ok, refusal
from querist import load_model
from querist.cli import annotators
from querist.client import Client
from querist.errors import Forbidden, NotFound

A, B, C = "d0-0", "d0-1", "d0-2"


@pytest.fixture
def team(service, new_session):
    """Makes a session of unlabelled documents, and returns it over plain HTTP and through the client."""
    with Client(service.url, service.key) as client:

        def make(size=3, **settings):
            session = new_session(corpus(size), **settings)
            return session, client.session(session.id)

        yield make


def labels(calls, **options):
    return {each.id: (each.label, each.origin) for each in calls.labels(**options)}


def test_a_final_decision_outranks_later_votes_until_it_is_withdrawn(team):
    session, calls = team(overlap=3)
    calls.label("ann", {A: "food"})
    calls.label("lead", {A: "space"}, final=True)
    assert A not in session.ids("bob", count=3)
    calls.label("bob", {A: "food"})
    assert labels(calls) == {A: ("space", "final")}
    calls.retract("another lead", A, final=True)
    assert labels(calls) == {A: ("food", "person")}
    assert session.ids("cy") == [A]
    assert [(each.kind, each.origin) for each in calls.events(1)] == [
        ("label", "final"),
        ("label", "person"),
        ("retract", "final"),
    ]


def test_annotators_give_neither_decisions_nor_weak_labels(team, service):
    session, calls = team()
    key = ok(service.api.post("/v1/keys", json={"role": "annotator", "annotator": "ann"}))["key"]
    with Client(service.url, key) as client:
        own = client.session(session.id)
        for option in "final", "weak":
            with pytest.raises(Forbidden):
                own.label("ann", {A: "food"}, **{option: True})
            with pytest.raises(Forbidden):
                own.retract("ann", A, **{option: True})
    assert not list(calls.events())
    for answer in {"skip": True}, {"label": "food", "final": True}:
        refusal(
            session.post("/labels", annotator="rule", weak=True, labels=[{"id": A} | answer]), 422, "weak"
        )
    refusal(
        session.post("/labels", annotator="import (2)", labels=[{"id": A, "label": "food"}]), 422, "import"
    )


def test_a_weak_label_leaves_its_document_open_and_never_outvotes_a_person(team):
    session, calls = team()
    (held,) = session.ids()
    for source in "rule", "model", "ann":
        calls.label(source, dict.fromkeys((A, B, C), "sport"), weak=True)
    assert session.status()["labelled"] == 0
    assert sorted(session.ids("bob", count=3)) == sorted({A, B, C} - {held})
    calls.label("ann", {held: "food"})
    calls.retract("ann", held, weak=True)
    assert labels(calls) == {held: ("food", "person")}
    assert labels(calls, weak=True) == dict.fromkeys((A, B, C), ("sport", "weak")) | labels(calls)
    assert [each.origin for each in calls.events() if each.reason] == ["person"]
    listed = [(each.name, each.origin, each.labels) for each in calls.annotators().annotators]
    assert listed == [("ann", "person", 1), ("ann", "weak", 2), ("model", "weak", 3), ("rule", "weak", 3)]
    assert calls.annotators().agreement.documents == 0


@pytest.mark.parametrize("choice", ["keep", "discard"])
def test_a_removed_person_loses_keys_links_and_leases(team, service, choice):
    session, calls = team(4)
    name = f"a/{choice}"
    grant = {"role": "annotator", "annotator": name, "sessions": [session.id]}
    key = ok(service.api.post("/v1/keys", json=grant))["key"]
    ok(service.api.post("/v1/sign-in-links", json=grant))
    calls.label("bob", {A: "food"})
    calls.label(name, {A: "sport"})
    calls.label(name, {B: "sport", C: "sport"}, final=True)
    calls.label("lead", {C: "space"}, final=True)
    assert [each.model_dump() for each in calls.annotators().confusions] == [
        {"classes": ("sport", "food"), "count": 1}
    ]
    held = session.ids(name)

    refusal(service.api.delete(f"{session.path}/annotators/bob"), 422, "labels")
    removed = calls.remove_annotator(name, labels=choice)
    assert removed.model_dump() == {
        "keys": 1,
        "invitations": 1,
        "leases": 1,
        "labels": 2 * (choice == "discard"),
    }
    refusal(service.client(key).get(session.path), 401)
    assert set(held) <= set(session.ids("cy", count=4))
    theirs = {A: ("sport", "person"), B: ("sport", "final")} if choice == "keep" else {A: ("food", "person")}
    assert labels(calls) == theirs | {C: ("space", "final")}


def test_the_log_can_be_followed(team):
    session, calls = team()
    assert ok(session.get("/events", wait=0.05)) == {"events": [], "next": 0}
    following = calls.events(follow=True)
    with ThreadPoolExecutor() as threads:
        for cursor, id in enumerate((A, B), 1):
            waiting = threads.submit(next, following)
            with pytest.raises(TimeoutError):
                waiting.result(0.1)
            calls.label("ann", {id: "food"})
            assert (waiting.result().cursor, waiting.result().id) == (cursor, id)
        waiting = threads.submit(next, following)
        calls.delete()
        with pytest.raises(NotFound):
            waiting.result()


def test_the_commands_decide_list_and_remove(team, service):
    session, calls = team()

    def run(command, *arguments):
        env = {"QUERIST_URL": service.url, "QUERIST_API_KEY": service.key}
        result = CliRunner().invoke(command, arguments, env=env)
        assert result.exit_code == 0, result.output
        return result.output

    calls.label("ann", {A: "food", B: "food"})
    run(annotators.decide, session.id, A, "space", "-a", "lead")
    assert labels(calls)[A] == ("space", "final")
    assert "ann person 2 0" in " ".join(run(annotators.annotators, "list", session.id).split())
    assert "Discarded 2 answers" in run(
        annotators.annotators, "remove", session.id, "ann", "--labels", "discard"
    )
    run(annotators.decide, session.id, A, "--withdraw")
    assert labels(calls) == {}
    assert json.loads(run(annotators.events, session.id, "--after", "5"))["origin"] == "final"


def upload(session, documents, **options):
    return session.api.post(session.path + "/documents", params=options, json={"documents": documents})


def test_audits_check_imported_labels_and_hide_them(new_session, service):
    session, documents = new_session(extra_audits=5), corpus(40)
    ok(upload(session, [each | {"label": "food"} for each in documents]))
    session.ready()
    audits = session.poll(count=5)["queries"]
    assert [(each["reason"], each["suggestion"]) for each in audits] == [("audit", None)] * 5
    first, second = (each["id"] for each in audits[:2])
    ok(session.post("/labels", annotator="rule", weak=True, labels=[{"id": first, "label": "food"}]))
    assert not {each["id"] for each in audits} & set(session.ids("bob", count=5, wait=0))

    key = ok(service.api.post("/v1/keys", json={"role": "annotator", "annotator": "ann"}))["key"]
    for filters in {}, {"label": "food"}, {"labelled": True}:
        assert "food" not in str(ok(service.client(key).get(session.path + "/documents", params=filters)))

    session.label({first: "space"})
    ok(session.post("/labels", annotator="ann", labels=[{"id": second, "skip": True}]))
    assert (session.events()[-2]["reason"], session.events()[-2]["origin"]) == ("audit", "person")
    document = ok(session.get(f"/documents/{first}"))
    assert (document["label"], document["votes"]) == ("space", {"import": "food", "ann": "space"})
    assert not {first, second} & set(session.ids(count=10, wait=0))


@pytest.mark.parametrize("options", [{}, {"labels": "verified"}, {"labels": "weak"}], ids=str)
def test_posting_a_document_again_does_not_restore_a_retracted_label(new_session, options):
    session, documents = new_session(), [{"id": A, "text": "soup", "label": "food"}]
    ok(upload(session, documents, **options))
    weak, retraction = options.get("labels") == "weak", [{"id": A, "retract": True}]
    ok(session.post("/labels", annotator="weak" if weak else "import", weak=weak, labels=retraction))
    ok(upload(session, documents, **options))
    assert [event["kind"] for event in session.events()] == ["label", "retract"]
    ok(upload(session, [documents[0] | {"label": "space"}], **options))
    assert session.events()[-1]["label"] == "space"


def test_weak_labels_alone_give_predictions_and_a_model_file(team, tmp_path):
    session, calls = team(150)
    calls.label("model", session.truth, weak=True)
    assert session.poll()["queries"][0]["suggestion"]
    unseen = corpus(30, seed=1)
    texts, truth = [each["text"] for each in unseen], [each["label"] for each in unseen]
    assert [each.label for each in calls.predict(texts, wait=30, explain=True).predictions] == truth
    assert [
        each["label"] for each in load_model(calls.download("model", tmp_path / "m")).predict(texts)
    ] == truth
    session.answer(3)
    assert [(each.name, each.labels) for each in calls.quality().sources] == [("model", 150)]
