"""`finish` from the first label to the download, with each kind of method, source and annotator."""

import json
import random
import re

import pytest
from click.testing import CliRunner

from fake_label_studio import TOKEN, FakeLabelStudio
from harness import CLASSES, Service, Session, corpus, eventually, ok
from querist.cli import main


def quality(session):
    return ok(session.get("/quality"))


def table(session):
    rows = map(json.loads, session.get("/table", format="jsonl").text.splitlines())
    return {row["id"]: row["querist_label"] for row in rows}


def share_right(session):
    return len(table(session).items() & session.truth.items()) / len(session.truth)


def label_until(session, reached=lambda report: report["stop"]["advised"]):
    while not reached(report := quality(session)):
        assert session.answer(1, count=20), report["stop"]
        session.ready()
    return report


def assert_finished(session, most):
    report = label_until(session)
    assert share_right(session) >= report["finish"]["guaranteed"] >= 0.95
    assert len(session.truth) - report["table"]["unchecked"] <= most


@pytest.mark.parametrize(
    "method",
    [
        *({"learner": each} for each in ("naive-bayes", "bagged-naive-bayes", "knn", "svm", "logistic")),
        *({"strategy": each} for each in ("uncertainty", "random", "ers-fpl")),
    ],
    ids=lambda method: next(iter(method.values())),
)
def test_any_method_finishes(new_session, method):
    assert_finished(new_session(corpus(600), finish={}, **method), most=300)


def test_vectors_finish(new_session):
    rng, documents = random.Random(0), corpus(600)
    for each in documents:
        each |= {"text": "", "vector": [rng.gauss(4 * (name == each["label"]), 1) for name in CLASSES]}
    assert_finished(new_session(documents, finish={}, features="vectors"), most=300)


def test_thirty_easy_intents_finish_early(new_session):
    rng, classes = random.Random(0), [f"intent {n}" for n in range(30)]
    documents = [
        {
            "id": str(n),
            "text": " ".join(f"i{n % 30}w{w}" for w in rng.sample(range(6), 4)),
            "label": classes[n % 30],
        }
        for n in range(1500)
    ]
    assert_finished(new_session(documents, classes=classes, finish={}), most=300)


@pytest.mark.parametrize("source", ["weak", "keep"])
def test_a_source_is_followed_where_nothing_can_be_learnt(new_session, source):
    rng, documents = random.Random(0), corpus(600)
    session = new_session([each | {"label": rng.choice(CLASSES)} for each in documents], finish={})
    said = {
        id: label if rng.random() < 0.78 else rng.choice([each for each in CLASSES if each != label])
        for id, label in session.truth.items()
    }
    listed = [{"id": id, "label": label} for id, label in said.items()]
    ok(session.api.post(f"{session.path}/documents", params={"labels": source}, json={"documents": listed}))
    for _ in range(4):
        plain = sum(label == session.truth[id] for id, label in said.items()) / len(said)
        assert share_right(session) >= plain - 0.01
        said |= {id: session.truth[id] for id in session.answer(2, count=20)}
    assert_finished(session, most=590)


def test_annotators_in_label_studio_finish(new_session):
    session = new_session(corpus(400), finish={"accuracy": 0.95}, stop={"automatic": True})
    with FakeLabelStudio() as studio:
        link = {"url": studio.url, "token": TOKEN, "queue": 20, "poll_seconds": 0.1}
        ok(session.api.put(f"{session.path}/label-studio", json=link))

        def annotate():
            for task in studio.open_tasks():
                studio.annotate(task, session.truth[task["data"]["doc_id"]])
            return quality(session)["stop"]["advised"]

        eventually(annotate)
        assert_finished(session, most=250)


def test_a_killed_worker_changes_neither_the_sample_nor_the_table(tmp_path):
    with Service(tmp_path) as service:
        calm, session = (Session(service.api, id, corpus(600), finish={}) for id in ("calm", "killed"))
        for each in calm, session:
            label_until(each, lambda report: report["finish"] and report["finish"]["phase"] == "checking")
        expected, ids = label_until(calm), session.ids(count=20)
        (worker,) = service.children("rounds")
        worker.suspend()
        session.label({id: session.truth[id] for id in ids})
        worker.kill()
        assert label_until(session)["finish"] == expected["finish"]
        assert table(session) == table(calm)


def test_the_lab_finishes_a_file(tmp_path):
    (file := tmp_path / "news.jsonl").write_text("".join(json.dumps(each) + "\n" for each in corpus(400)))
    options = ["--finish", "0.95", "--features", "terms", "--out", str(tmp_path / "out")]
    result = CliRunner().invoke(main, ["simulate", str(file), *options])
    assert result.exit_code == 0, result.output
    assert float(re.search(r"Lowest accuracy at a stop: (.*)%", result.output)[1]) >= 95
