"""Groups of similar documents, and the classes that are made of them."""

import json
from collections import Counter

import numpy as np
import pytest
from click.testing import CliRunner

from fake_endpoint import FakeEndpoint, completion
from harness import CLASSES, TOPICS, corpus, ok, refusal
from querist.cli import main
from querist.client import Client
from querist.features.matrix import Features
from querist.features.table import FeatureTable
from querist.groups import clustering
from querist.groups.terms import names_from, telling_terms


@pytest.fixture
def client(service):
    with Client(service.url, service.key) as connected:
        yield connected


def topic_of(group):
    return next(name for name, words in TOPICS.items() if group.terms[0] in words.split())


def test_groups_become_classes_and_a_first_model_but_no_evidence(new_session, client):
    session = new_session(corpus(240), classes=[])
    calls = client.session(session.id)
    ok(session.api.delete(f"{session.path}/documents/d0-0"))
    groups = calls.groups().groups
    members = {topic_of(each): [found.id for found in calls.documents(group=each.id)] for each in groups}
    assert sorted(members) == sorted(CLASSES) and len(groups) == 3
    assert Counter(id for ids in members.values() for id in ids) == Counter(session.truth.keys() - {"d0-0"})
    for group in groups:
        assert group.size == len(members[topic := topic_of(group)])
        assert {session.truth[each.id] for each in group.examples} == {topic}
        assert set(group.name.split()) <= set(TOPICS[topic].split())
    assert calls.groups().groups == groups
    assert [len(calls.groups(count).groups) for count in (1, 2, 7)] == [1, 2, 7]

    for _ in range(2):
        assert calls.make_classes({topic_of(each): [each.id] for each in groups}).labelled == 0
    assert len(session.events()) == 1 + 239
    session.ready()
    assert calls.predict(["rocket comet lunar"]).predictions[0].label == "space"
    figures = calls.quality()
    assert (figures.labels, figures.accuracy, figures.table.accuracy) == (0, None, None)
    assert [(each.name, each.weak) for each in figures.sources] == [("groups", True)]

    within = calls.groups(2, label="food").groups
    assert {session.truth[example.id] for each in within for example in each.examples} == {"food"}
    status = calls.make_classes(within, split="food")
    assert set(status.class_names) == {"sport", "space", *(each.name for each in within)}
    refusal(session.get("/documents", group="00000000-1"), 404, "Ask for groups again")
    refusal(session.post("/groups", label="food"), 422, "Unknown class")


def test_counts_by_class_include_a_files_repeats(new_session):
    session, documents = new_session(audit_share=1), corpus(100)
    stock = next(each for each in documents if each["label"] == "food")
    file = "text\n" + "\n".join(each["text"] for each in documents + [stock] * 60)
    ok(session.api.post(f"{session.path}/documents", params={"filename": "a.csv"}, content=file))
    truth = {each["text"]: each["label"] for each in documents}
    expected = Counter(truth.values()) + Counter(food=60)
    for count in 40, 60:
        session.label({each["id"]: truth[each["text"]] for each in session.poll(count=count)["queries"]})
        session.ready()
        counts = {each["name"]: each["rows"] for each in ok(session.get("/quality"))["classes"]}
        assert all(each["low"] <= expected[name] <= each["high"] for name, each in counts.items())
    assert {name: each["estimate"] for name, each in counts.items()} == expected


def test_answers_of_none_and_novel_texts_can_become_a_class(new_session, client):
    session = new_session(corpus(120, classes=CLASSES[:2]), classes=CLASSES[:2])
    calls = client.session(session.id)
    session.answer(1, 20)
    assert calls.groups(unplaced=True).groups == []
    session.add(strangers := corpus(3, seed=1, classes=["space"]))
    calls.none_of_these("ann", *(ids := [each["id"] for each in strangers]), note="about space")
    rows = [line for line in session.get("/table", format="jsonl").text.splitlines() if ids[0] in line]
    assert [json.loads(rows[0])[name] for name in ("querist_label", "querist_source")] == [None, "person"]
    texts = ["tax invoice refund", "invoice refund overdue"]
    assert ok(session.post("/predict", texts=texts, keep=True))["kept"] == 2

    (group,) = calls.groups(1, unplaced=True).groups
    assert group.size == 5 and {"ann": "about space"} in [each.notes for each in group.examples]
    assert calls.make_classes({"other": [group.id]}).class_names == [*CLASSES[:2], "other"]
    assert not calls.document(ids[0]).none_of_these
    assert set(ids) <= set(session.ids(count=200))


def test_a_language_model_names_groups_within_its_budget(new_session, client, api):
    def answer(text):
        numbers = [each["number"] for each in json.loads(text)]
        named = [{"number": each, "name": "Theme", "description": "About it."} for each in numbers[1:]]
        return completion(json.dumps({"groups": [*named, {"number": 1, "name": " "}, 7, {"number": []}]}))

    with FakeEndpoint(answer) as fake:
        ok(api.put("/v1/endpoints/namer", json={"url": fake.url, "model": "small"}))
        session = new_session(corpus(60), classes=[], llm={"endpoint": "namer", "budget": 1})
        first, second = (client.session(session.id).groups(3) for _ in range(2))
        assert [each.name for each in first.groups] == [second.groups[0].name, "Theme", "Theme 2"]
        assert (first.groups[1].description, first.unnamed_because) == ("About it.", None)
        assert "budget" in second.unnamed_because and len(fake.requests) == 1
    ok(session.patch(llm=None))
    ok(api.delete("/v1/endpoints/namer"))


def test_the_command_line_goes_from_a_file_to_classes(service, api, tmp_path):
    def querist(*words, typed=None):
        env = {"QUERIST_URL": service.url, "QUERIST_API_KEY": service.key}
        result = CliRunner().invoke(main, words, input=typed, env=env, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    (file := tmp_path / "answers.csv").write_text("text\n" + "\n".join(each["text"] for each in corpus(90)))
    assert "querist groups" in querist("create", "themes", str(file), "--features", "terms")
    one, *others = (
        each["id"] for each in json.loads(querist("groups", "themes", "-n", "3", "--json"))["groups"]
    )
    assert "a, b." in querist("groups", "themes", "--class", f"a={one}", "--class", f"b={','.join(others)}")
    querist("label", "themes", typed="- no idea\nq\n")
    assert json.loads(querist("groups", "themes", "--unplaced", "--json"))["groups"][0]["size"] == 1
    assert "c, d, e" in querist(
        "update", "themes", "--split", "b", "c,d", "--remove", "a", "--add-class", "e"
    )
    ok(api.delete("/v1/sessions/themes"))


@pytest.mark.parametrize("size", [1, 2, 3, 10, 400])
@pytest.mark.parametrize("count", [None, 4])
def test_every_row_is_in_a_group_with_its_copies(monkeypatch, size, count):
    monkeypatch.setattr(clustering, "SAMPLE", 200)
    rng, truth = np.random.default_rng(size), np.arange(size) % 4
    points = rng.normal(size=(4, 16))[truth] + 0.2 * rng.normal(size=(size, 16))
    features = Features.of(np.repeat(points, 2, axis=0))
    (table := FeatureTable(features[:0])).add(np.arange(2 * size), features)
    groups = clustering.cluster(table, table.rows, count, rng).groups
    sizes = np.bincount(groups).tolist()
    assert (groups[::2] == groups[1::2]).all() and sizes == sorted(sizes, reverse=True) and all(sizes)
    if size == 400:
        assert len(sizes) == len(set(zip(truth, groups[::2], strict=True))) == 4


def test_terms_tell_groups_apart_in_any_language():
    texts = [
        "le prix est trop cher",
        "le prix est bon",
        "le colis est en retard",
        "le colis est perdu",
        "配送很慢",
        "配送太慢",
        "",
    ]
    terms = telling_terms(texts, np.array([0, 0, 1, 1, 2, 2, 3]), 4)
    assert [each[:1] for each in terms] == [["prix"], ["colis"], ["配送"], []]
    assert names_from([["a"], ["A"], []]) == ["a", "A 2", "group 3"]
