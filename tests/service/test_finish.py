"""The table through the service: its figure, its model, and `finish`."""

import csv
import io

import pytest
from click.testing import CliRunner

from harness import corpus, ok, refusal
from querist import Client
from querist.cli import main
from querist.store.layout import Keys


@pytest.fixture(scope="module")
def client(service):
    with Client(service.url, service.key) as connected:
        yield connected


def rows_of(response):
    assert response.is_success, response.text
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


def labels(session):
    return {row["id"]: row["querist_label"] for row in rows_of(session.get("/table"))}


def right(session):
    given = labels(session)
    return sum(label == session.truth[id] for id, label in given.items()) / len(given)


def quality(session):
    return ok(session.get("/quality"))


def finish(session):
    while ids := session.ids(count=20, wait=30 * (not quality(session)["stop"]["advised"])):
        session.label({id: session.truth[id] for id in ids})


def test_a_certified_table_stays_as_it_is_until_its_classes_change(new_session, service, client, tmp_path):
    session = new_session(corpus(500), finish={}, stop={"automatic": True})
    weak = [
        {"id": id, "label": "food" if n % 6 == 0 else label}
        for n, (id, label) in enumerate(session.truth.items())
    ]
    ok(session.post("/labels", annotator="rule", weak=True, labels=weak))
    finish(session)
    report, certified = quality(session), labels(session)
    assert report["stop"]["advised"] and report["labels"] < 250
    assert right(session) >= report["finish"]["guaranteed"] >= 0.95
    assert (report["table"]["rows"], report["table"]["model"]) == (500, "latest")

    ok(
        session.post(
            "/labels", annotator="junk", weak=True, labels=[each | {"label": "sport"} for each in weak]
        )
    )
    ok(session.patch(learner="naive-bayes"))
    assert labels(session) == certified and quality(session)["stop"]["advised"]
    copy = client.restore(
        client.session(session.id).download("archive", tmp_path / "a"), id=session.id + "-copy"
    )
    assert {row["id"]: row["querist_label"] for row in copy.table()} == certified
    assert copy.quality().stop.advised
    copy.delete()

    ok(session.patch(rename={"food": "meals"}))
    assert labels(session) == {id: label.replace("food", "meals") for id, label in certified.items()}
    assert quality(session)["stop"]["advised"]
    ok(session.patch(merge={"meals": "sport"}))
    assert not quality(session)["stop"]["advised"]
    assert service.redis.get(Keys(session.id).certificate)[:1] in b"12"


def test_the_figure_is_about_the_served_version_as_the_download_is(new_session):
    session = new_session(corpus(300), audit_share=0.5)
    session.label(
        {id: "sport" if label == "food" else "food" for id, label in list(session.truth.items())[:12]}
    )
    ok(session.post("/models"))
    session.label(dict(list(session.truth.items())[:12]))
    session.answer(3, count=20)
    ok(session.patch(serving=1, rename={"food": "meals"}))
    session.truth = {id: label.replace("food", "meals") for id, label in session.truth.items()}
    report, download = quality(session), session.get("/table")
    table = report["table"]
    assert (table["model"], download.headers["Querist-Model"]) == (1, "1")
    assert table["accuracy"]["low"] <= right(session) <= table["accuracy"]["high"] < report["accuracy"]["low"]
    assert "version 1" in report["stop"]["reason"]
    assert set(labels(session).values()) == {"sport", "meals", "space"}


def test_the_table_says_who_gave_each_label_and_which_rows_meet_a_precision(new_session, service, tmp_path):
    session = new_session(corpus(200), audit_share=0.5)
    session.answer(3, count=20)
    noted, hinted, unfit = (
        row["id"] for row in [r for r in rows_of(session.get("/table")) if r["querist_source"] == "model"][:3]
    )
    ok(session.post("/labels", annotator="bo", labels=[{"id": noted, "label": "food", "note": "=sure"}]))
    ok(session.post("/labels", annotator="rule", weak=True, labels=[{"id": hinted, "label": "space"}]))
    ok(session.post("/labels", annotator="bo", labels=[{"id": unfit, "none_of_these": True}]))
    rows = {row["id"]: row for row in rows_of(session.get("/table", precision=0.95))}
    said = ["querist_label", "querist_source", "querist_annotators", "querist_notes"]
    assert [rows[noted][name] for name in said] == ["food", "person", "bo", "bo: =sure"]
    assert [rows[hinted][name] for name in said] == ["space", "weak", "rule", ""]

    accepted = [id for id, row in rows.items() if row["querist_accepted"].lower() == "true"]
    assert len(accepted) == round(200 * quality(session)["table"]["accepted"][1]["share"])
    command = [
        "export",
        session.id,
        "table",
        "--precision",
        "0.95",
        "--accepted",
        "-o",
        str(tmp_path / "a.csv"),
    ]
    result = CliRunner().invoke(
        main, command, env={"QUERIST_URL": service.url, "QUERIST_API_KEY": service.key}
    )
    assert result.exit_code == 0, result.output
    with (tmp_path / "a.csv").open(encoding="utf-8-sig") as file:
        assert [row["id"] for row in csv.DictReader(file)] == accepted
    refusal(session.get("/table", accepted=True), 422, "precision")


def test_a_table_is_not_given_before_its_features_unless_that_is_asked_for(new_session, tmp_path):
    session = new_session(features={"name": "auto", "encoder": str(tmp_path)})  # which cannot be loaded
    ok(session.post("/documents", documents=[*corpus(20), {"id": "open", "text": "rocket orbit"}]))
    for path in "/table", "/predictions":
        refusal(session.get(path), 409, "has not read the documents", "provisional")
    assert rows_of(session.get("/table", provisional=True))[-1]["querist_label"] == "space"
    assert ok(session.post("/predict", texts=["goal"], wait=5))["fresh"] is False


def test_a_session_has_one_goal(api):
    body = {"id": "both", "classes": ["a", "b"], "find": "a", "finish": {}}
    refusal(api.post("/v1/sessions", json=body), 422, "one goal")


def test_a_deleted_documents_repeats_leave_the_count_of_rows_also_without_a_model(new_session):
    session = new_session()
    ok(
        session.api.post(
            f"{session.path}/documents?filename=a.csv", content="id,text\na,soup\na,soup\nb,goal"
        )
    )
    session.ready()
    ok(session.api.delete(f"{session.path}/documents/a"))
    assert quality(session)["table"]["rows"] == len(rows_of(session.get("/table"))) == 1
