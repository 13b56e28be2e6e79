"""Which label counts, who is asked and what Review lists, after any sequence of answers."""

import json
import os
import random

import pytest

from harness import CLASSES, Session, corpus, ok, refusal
from plain_rules import Document, as_json, from_json
from querist import limits
from querist.client import Client
from querist.store.layout import Keys

A, B, C = CLASSES
ID = "d0-0"
PEOPLE = "ann", "bob", "cy"
SKIPS = {"skip": {"skip": True}, "none": {"none_of_these": True}}
UPLOADS = {"import": {}, "verified": {"labels": "verified"}, "weak": {"labels": "weak", "source": "bob"}}


def upload(session, kind, rows):
    file = "".join(json.dumps({"id": id, "label": as_json(label)}) + "\n" for id, label in rows)
    params = {"filename": "labels.jsonl"} | UPLOADS[kind]
    return ok(session.api.post(f"{session.path}/documents", params=params, content=file))


def answer(session, kind, name, id=ID, label=None, **more):
    given = {"retract": True} if "retract" in kind else SKIPS.get(kind, {"label": as_json(label)})
    labels = [{"id": id, "final": "final" in kind} | given | more]
    ok(session.post("/labels", annotator=name, weak="weak" in kind, labels=labels))


def discard(session, name):
    ok(session.api.delete(f"{session.path}/annotators/{name}", params={"labels": "discard"}))


def label_of(session, id=ID):
    document = ok(session.get(f"/documents/{id}"))
    return document["label"], document["origin"]


def disagreements(session):
    return {
        each["id"]
        for each in ok(session.get("/review"))["review"]
        if each["reason"] in ("tie", "disagreement")
    }


@pytest.mark.parametrize(("files", "verified"), [([[A, B, B]], C), ([[A], [B], [C]], B)])
def test_a_verified_label_outranks_all_unverified_ones(new_session, files, verified):
    session = new_session(corpus(1))
    for labels in files:
        upload(session, "import", [(ID, label) for label in labels])
    assert upload(session, "verified", [(ID, verified)])["labelled"] == 1
    assert label_of(session) == (verified, "verified")


def test_none_of_these_replaces_the_persons_own_label(new_session):
    session = new_session(corpus(1))
    answer(session, "label", "ann", label=A)
    answer(session, "none", "ann", note="about cars")
    document = ok(session.get(f"/documents/{ID}"))
    assert (document["label"], document["none_of_these"]) == (None, ["ann"])
    assert document["notes"] == {"ann": "about cars"}


def test_no_machines_label_is_exported_where_a_person_said_none_of_these(new_session):
    session = new_session(corpus(1))
    upload(session, "import", [(ID, A)])
    upload(session, "weak", [(ID, B)])
    answer(session, "none", "ann")
    assert (label_of(session), session.status()["labelled"]) == ((None, None), 0)
    assert not session.get("/labels", weak=True).text
    answer(session, "retract", "ann")
    assert (label_of(session), session.status()["labelled"]) == ((A, "import"), 1)


def test_a_label_against_none_of_these_is_a_disagreement(new_session):
    session = new_session(corpus(3), overlap=2)
    answer(session, "none", "ann")
    answer(session, "label", "bob", label=A)
    session.ready()
    (listed,) = ok(session.get("/review"))["review"]
    assert (listed["reason"], listed["none_of_these"]) == ("disagreement", ["ann"])
    answer(session, "final", "lead", label=A)
    session.ready()
    assert not disagreements(session)


def test_an_import_that_agrees_with_a_person_is_a_vote_of_its_own(new_session):
    session = new_session(corpus(1))
    answer(session, "label", "ann", label=A)
    upload(session, "verified", [(ID, A)])
    answer(session, "label", "bob", label=B)
    assert label_of(session) == (A, "person")
    for name in "ann", "bob":
        discard(session, name)
    assert label_of(session) == (A, "verified")


def test_no_retracted_import_comes_back_unless_it_is_verified_since(new_session):
    session = new_session(corpus(1))
    for label in A, B:
        upload(session, "import", [(ID, label)])
        answer(session, "retract", "import")
    assert upload(session, "import", [(ID, A)])["unchanged"] == 1
    assert label_of(session) == (None, None)
    upload(session, "verified", [(ID, A)])
    assert label_of(session) == (A, "verified")


@pytest.mark.parametrize("undoes", [False, True])
def test_a_vote_settles_no_disagreement_after_review_was_opened(new_session, undoes):
    session = new_session(corpus(6), overlap=2)
    session.label(session.truth | {ID: A})
    if undoes:
        answer(session, "label", "bob", label=A)
    assert ID in {each["id"] for each in ok(session.get("/review"))["review"]}
    answer(session, "retract", "bob")
    answer(session, "label", "bob", label=B)
    assert disagreements(session) == {ID}
    answer(session, "label", "cy", label=B)
    assert disagreements(session) == {ID}
    answer(session, "final", "lead", label=A)
    assert not disagreements(session)


def test_an_annotators_key_does_not_confirm_a_doubted_label(new_session, service):
    session = new_session(corpus(6))
    session.label(session.truth)
    key = ok(service.api.post("/v1/keys", json={"role": "annotator", "annotator": "ann"}))["key"]
    for api, listed in (service.client(key), True), (service.api, False):
        ok(session.get("/review"))
        body = {"annotator": "ann", "labels": [{"id": ID, "label": session.truth[ID]}]}
        ok(api.post(f"{session.path}/labels", json=body))
        assert (ID in {each["id"] for each in ok(session.get("/review"))["review"]}) == listed


def test_a_change_of_overlap_applies_to_what_is_labelled_already(new_session):
    session = new_session(corpus(2))
    session.label(session.truth)
    assert session.poll("bob", wait=0)["empty_because"] == "all_labelled"
    ok(session.patch(overlap=2))
    assert session.ids("bob", count=5, wait=0) == list(session.truth)


class Play:
    """Does random things to a session, and to the plain rules beside it."""

    def __init__(self, session, seed):
        self.session, self.rng = session, random.Random(seed)
        self.documents = {id: Document() for id in session.truth}
        self.focus = list(self.documents)  # the documents that steps pick from
        self.classes, self.overlap, self.new_names = list(CLASSES), 1, (f"class {n}" for n in range(999))
        self.multi_label = session.status()["multi_label"]

    def any_label(self):
        if self.multi_label:
            return frozenset(name for name in self.classes if self.rng.random() < 0.45)
        return self.rng.choice(self.classes)

    def step(self):
        session, rng = self.session, self.rng
        id, name, label = rng.choice(self.focus), rng.choice(PEOPLE), self.any_label()
        what = rng.choices(
            ["answer", "upload", "retract-import", "discard", "delete", "classes", "overlap"],
            [18, 9, 2, 1, 1, 4, 2],
        )[0]
        if what == "answer":
            kinds = (
                ["label"] * 5
                + ["skip", "none", "retract", "weak", "retract-weak", "final"]
                + ["retract-final"] * 2
            )
            answer(session, kind := rng.choice(kinds), name, id, label)
            if kind == "none" and self.multi_label:  # there it is a label like any other
                kind, label = "label", frozenset()
            self.documents[id].answer(kind, name, label)
        elif what == "upload":
            kind = rng.choice(["import", "import", "verified", "weak"])
            labels = [self.any_label() for _ in range(rng.choice([1, 1, 2, 3]))]
            changed = self.documents[id].upload(kind, "bob" if kind == "weak" else "import", labels)
            assert upload(session, kind, [(id, each) for each in labels])["labelled"] == changed
        elif what == "retract-import":
            answer(session, "retract", "import", id)
            self.documents[id].answer(what, "import")
        elif what == "discard":
            discard(session, name := rng.choice([name, "import"]))
            for document in self.documents.values():
                document.discard(name)
        elif what == "delete":
            ok(session.api.delete(f"{session.path}/documents/{id}"))
            ok(session.post("/documents", documents=[{"id": id, "text": f"soup again, {id}"}]))
            self.documents[id] = Document()
        elif what == "classes":
            self.change_classes(*rng.choices(self.classes, k=2))
        else:
            self.overlap = rng.randint(1, 3)
            ok(session.patch(overlap=self.overlap))

    def change_classes(self, old, into):
        new, documents = next(self.new_names), self.documents.values()
        what = self.rng.choice(
            ["rename", "add", "split"] if len(self.classes) < 3 else ["split", "remove", "merge"]
        )
        if what == "add":
            status = ok(self.session.patch(classes=[*self.classes, new]))
            for document in documents:
                document.change_classes(added=True)
        elif what == "split":  # a part may keep the name, or be one of the other classes
            status = ok(self.session.patch(split={old: [into, new]}))
            for document in documents:
                document.change_classes(old, added=True)
        elif what == "remove":
            status = ok(self.session.patch(remove=[old]))
            for document in documents:
                document.change_classes(old)
        else:
            what, into = ("rename", new) if what == "rename" or old == into else (what, into)
            status = ok(self.session.patch(**{what: {old: into}}))
            for document in documents:
                document.replace(old, into)
        self.classes = [each["name"] for each in status["classes"]]

    def check(self, session):
        """What Redis says: each document's labels, and who is asked about it."""
        stored = {each["id"]: each for each in ok(session.get("/documents"))["documents"]}
        for id, document in self.documents.items():
            assert (from_json(stored[id]["label"]), stored[id]["origin"]) == document.label(), (
                document.history
            )
            assert {name: from_json(each) for name, each in stored[id]["weak"].items()} == document.weak
            assert set(stored[id]["none_of_these"]) == document.none
            assert [*map(from_json, stored[id]["votes"].values())] == [
                *(document.verified or document.imports),
                *document.people.values(),
            ]
        name = self.rng.choice(PEOPLE)
        asked = {id for id, document in self.documents.items() if document.is_asked_of(name, self.overlap)}
        queries = session.poll(name, count=9, wait=0)["queries"]
        checks = {
            each["id"]
            for each in queries
            if each["reason"] == "changed" and stored[each["id"]]["origin"] == "import"
        }
        second = {each["id"]: each["suggestion"] for each in queries if each["reason"] == "check"}
        assert all(self.documents[id].may_be_checked_by(name) and second[id] is None for id in second)
        assert {each["id"] for each in queries} == asked | checks | set(second)
        ok(session.post("/releases", annotator=name))

    def check_workers(self, session):
        """What the workers make of the log."""
        labels = {id: each.label()[0] for id, each in self.documents.items() if each.label()[1]}
        assert session.ready()["labelled"] == len(labels)
        review = ok(session.get("/review"))["review"]
        assert all(from_json(each["label"]) == labels[each["id"]] for each in review)
        assert disagreements(session) == {id for id, each in self.documents.items() if each.is_disagreement()}


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 4))))
def test_random_sequences_follow_the_plain_rules(new_session, api, seed):
    session = new_session(
        corpus(3),
        strategy="random",
        audit_share=0,
        check_share=[None, 0, 1][seed % 3],
        multi_label=seed % 2 == 1,
    )
    play = Play(session, seed)
    for step in range(1, 121):
        play.step()
        play.check(session)
        if step % 15 == 0:
            play.check_workers(session)
    copy = Session.__new__(Session)
    copy.api, copy.path = api, f"{session.path}-copy"
    ok(api.post(f"/v1/archives?id={session.id}-copy", content=session.get("/archive").content))
    play.check(copy)
    play.check_workers(copy)
    ok(api.delete(copy.path))


def test_weighted_votes_give_one_label_everywhere_through_random_sequences(new_session, service):
    session = new_session(corpus(40), strategy="random", audit_share=0)
    play, outweighed = Play(session, 0), set()
    for name, error in zip(PEOPLE, (0, 0.1, 0.7), strict=True):
        labels = {id: play.rng.choice(CLASSES) if play.rng.random() < error else A for id in session.truth}
        session.label(labels, name)
        for id, label in labels.items():
            play.documents[id].answer("label", name, label)
    play.focus = list(play.documents)[:3]
    for _ in range(12):
        for _ in range(5):
            play.step()
        session.ready()
        assert ok(session.post("/predict", texts=["soup"], wait=30))[
            "fresh"
        ]  # so the weights are current too
        weights = json.loads(service.redis.hget(Keys(session.id).ranking, "weights"))
        labels = {id: each.label(weights, play.classes)[0] for id, each in play.documents.items()}
        assert {each["id"]: each["label"] for each in ok(session.get("/documents"))["documents"]} == labels
        review = ok(session.get("/review", count=99))["review"]
        assert all(each["label"] == labels[each["id"]] for each in review)
        outweighed |= {id for id, each in play.documents.items() if each.label()[0] != labels[id]}
    assert outweighed


def test_notes_and_confidences_stay_with_their_answers_also_through_a_backup(new_session, service):
    session, other = new_session(corpus(2)), "d0-1"
    with Client(service.url, service.key) as client:
        calls = client.session(session.id)
        calls.label("rule", {ID: A, other: B}, weak=True, confidence={ID: 1 / 3})
        calls.label("ann", {ID: A}, notes={ID: 'Sarcasm? "日本"\n…'})
        calls.label("ann", {ID: A})  # a repeat keeps the note
        calls.label("bob", {ID: C}, notes={ID: "a slip"})
        calls.label("bob", {ID: B})
        calls.skip("cy", ID, note="not English")
        notes = {"ann": 'Sarcasm? "日本"\n…', "cy": "not English"}
        ok(service.api.post(f"/v1/archives?id={session.id}-copy", content=session.get("/archive").content))
        for each in calls, (copy := client.session(f"{session.id}-copy")):
            assert each.document(ID).notes == notes
            assert [(event.confidence, event.note) for event in each.events()] == [
                (pytest.approx(1 / 3), None),
                *((None, note) for note in (None, notes["ann"], "a slip", None, notes["cy"])),
            ]
        copy.delete()
        assert ok(session.get("/review"))["review"][0]["notes"] == notes

        key = ok(service.api.post("/v1/keys", json={"role": "annotator", "annotator": "cy"}))["key"]
        seen = ok(service.client(key).get(f"{session.path}/documents"))["documents"]
        assert seen[0]["notes"] == {"cy": "not English"}
        ok(service.api.delete(f"{session.path}/documents/{ID}"))
        assert not any(event.note for event in calls.events())


@pytest.mark.parametrize(
    ("weak", "given", "word"),
    [
        (False, {"label": A, "confidence": 0.5}, "weak"),
        (True, {"label": A, "confidence": 1.5}, "confidence"),
        (False, {"retract": True, "note": "why"}, "note"),
        (False, {"skip": True, "note": "x" * (limits.NOTE_CHARACTERS + 1)}, "note"),
    ],
)
def test_a_misplaced_note_or_confidence_is_refused(new_session, weak, given, word):
    session = new_session()
    refusal(session.post("/labels", annotator="ann", weak=weak, labels=[{"id": ID} | given]), 422, word)


@pytest.mark.parametrize("labels", ["keep", "weak"])
def test_a_column_gives_the_confidence_of_an_uploads_labels(new_session, labels):
    session = new_session()

    def send(*cells, **options):
        file = "id;text;label;p\n" + "".join(f"{n};soup {n};food;{cell}\n" for n, cell in enumerate(cells))
        params = {"filename": "a.csv", "labels": labels, "confidence_column": "p"} | options
        return session.api.post(f"{session.path}/documents", params=params, content=file)

    refusal(send("0.5", "high"), 422, "ow 3", "'high'", "from 0 to 1")
    refusal(send("0.5", "80"), 422, "ow 3", "confidence")
    refusal(send("0.5", labels="verified"), 422, "verified")
    refusal(send("0.5", confidence_column="q"), 422, "confidence column 'q'")
    assert ok(send("0,25", "80%", "", "0.1234567890123456"))["added"] == 4
    assert ok(send("0.25", "0.8", "0", "0.1234567890123456"))["labelled"] == 1
    assert [event["confidence"] for event in session.events()] == [0.25, 0.8, None, 0.123456789, 0]
    document = ok(session.get("/documents/2"))
    assert (document["votes"] | document["weak"], document["metadata"]) == (
        {"weak" if labels == "weak" else "import": "food"},
        {},
    )
