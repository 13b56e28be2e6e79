"""What must hold after any sequence of uses, with all features in one session. SEEDS=40 tries more."""

import json
import os
from collections import Counter

import pytest

from harness import Service, ok
from mixed_play import Play
from plain_rules import from_json
from querist.features.arrays import unpack
from querist.store.layout import Keys

STEPS = 20
HUMAN = "final", "person", "verified"
EXPORTS = [
    *(f"/table?format={each}" for each in ("csv", "xlsx", "parquet", "ris")),
    *(f"/labels?format={each}" for each in ("jsonl", "csv", "parquet", "label-studio", "doccano")),
    *("/table?fast=true", "/labels?weak=true", "/labels?split=test"),
    *("/annotators", "/events", "/duplicates", "/review", "/models", "/drift"),
]
OF_A_MODEL = ["/predictions", "/predictions?format=csv", "/model"]


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return tmp_path_factory.mktemp("log") / "service.log"


@pytest.fixture(scope="module")
def service(tmp_path_factory, log):
    with log.open("w") as file, Service(tmp_path_factory.mktemp("data"), log=file) as running:
        yield running


def download(api, path):
    response = api.get(f"{path}/table?format=jsonl&precision=0.95")
    assert response.is_success, response.text
    return [json.loads(line) for line in response.text.splitlines()], response.headers["Querist-Model"]


def check_table(play, rows, weights):
    """Returns the label of each document."""
    assert Counter(row["id"] for row in rows if row["text"]) == play.lines
    assert [row["querist_label"] for row in rows if not row["text"]] == [None] * play.without_text
    labels = {}
    for row in (row for row in rows if row["text"]):
        id, label = play.duplicates.get(row["id"], row["id"]), from_json(row["querist_label"])
        assert labels.setdefault(id, label) == label
        assert label is None or set(label if play.multi_label else [label]) <= set(play.classes)
        document = play.documents[id]
        expected, origin = document.label(weights)
        assert (row["querist_source"] == "person") == bool(origin in HUMAN or document.none)
        assert origin not in HUMAN or label == expected
    return labels


def check_stop(play, status, quality, labels):
    """An advised stop is true if people were right, and one that waits for an answer has a query."""
    human = {id for id, each in play.documents.items() if each.label()[1] in HUMAN}
    wrong = {id for id in labels if labels[id] != play.truth(id)}
    if status["finish"] and quality["stop"]["advised"] and not wrong & human:
        lines = sum(count for id, count in play.lines.items() if play.duplicates.get(id, id) in wrong)
        assert 1 - lines / play.lines.total() >= status["finish"]["accuracy"]
    waits_for = {each["kind"] for each in quality["stop"]["missing"]}
    if waits_for - {"changed", "skipped", "noise"}:  # those take Review, or another setting
        polled = play.session.poll("newcomer", wait=10)
        assert polled["queries"] and polled["fresh"], (polled, quality["stop"])
        ok(play.session.post("/releases", annotator="newcomer"))


def certified_labels(service, play, rows):
    """Rows that came later, or were skipped, count as wrong and may change."""
    arrays = (service.redis.get(Keys(play.session.id).certificate) or b"").partition(b"\n")[2]
    covered = {f"d{row}" for row in unpack(arrays)["lines"].nonzero()[0]} if arrays else set()
    covered -= {*play.duplicates, *play.duplicates.values()}
    return {
        row["id"]: row["querist_label"]
        for row in rows
        if row["id"] in covered and row["querist_source"] != "person"
    }


def check_exports(play, status, model, exports):
    api, path = play.session.api, play.session.path
    for export in exports:
        response = api.get(path + export)
        assert response.is_success or (export in OF_A_MODEL and model == "none"), (export, response.text)
    for response in (
        api.get("/metrics"),
        *(api.get(f"{path}/prisma?format={each}") for each in ("json", "svg")),
    ):
        assert response.is_success or ("prisma" in response.url.path and not status["find"]), response.text
    if model != "none":
        ok(play.session.post("/predict", texts=["topic1word1 today"], fast=True, wait=30))


def check_restored(play, rows, quality):
    """A copy fits its features to today's pool, so uncertified predictions may differ."""
    api, copy = play.session.api, f"{play.session.path}-copy"
    ok(api.post(f"/v1/archives?id={play.session.id}-copy", content=play.session.get("/archive").content))
    restored, _ = download(api, copy)
    certified = quality["finish"] and quality["stop"]["advised"]
    for row, same in zip(rows, restored, strict=True):
        names = row.keys() - {"querist_probability", "querist_accepted"}
        if not certified and row["querist_source"] != "person" and quality["table"]["model"] == "latest":
            names -= {"querist_label", "querist_source", "querist_annotators"}
        assert {name: row[name] for name in names} == {name: same[name] for name in names}
    if certified:  # another model may suspect a few more labels of belonging to an added class
        assert {each["kind"] for each in ok(api.get(f"{copy}/quality"))["stop"]["missing"]} <= {"changed"}
    ok(api.delete(copy))


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 4))))
def test_the_table_and_its_figures_stay_true(service, api, log, seed):
    play, certified, logged = Play(api, seed), {}, len(log.read_text())
    session, exports = play.session, EXPORTS + OF_A_MODEL
    for number in range(STEPS):
        print(number, step := play.step())
        status = session.ready()
        (rows, model), quality = download(api, session.path), ok(session.get("/quality"))
        weights = json.loads(service.redis.hget(Keys(session.id).ranking, "weights"))
        labels = check_table(play, rows, weights)
        assert quality["table"]["rows"] == play.lines.total()
        assert str(quality["table"]["model"] or "none") == model
        for share in (each["share"] for each in quality["table"]["accepted"] if each["precision"] == 0.95):
            assert sum(bool(row["querist_accepted"]) for row in rows) == round(share * play.lines.total())
        check_stop(play, status, quality, labels)

        stands = status["finish"] and quality["stop"]["advised"]
        now = certified_labels(service, play, rows) if stands else {}
        if step not in ("change_classes", "work_to_the_end"):
            assert all(now[id] == certified[id] for id in now.keys() & certified.keys())
        certified = now

        check_exports(play, status, model, exports[number % 6 :: 6])
        if number % 10 == 9:
            check_restored(play, rows, quality)
        faults = [line for line in log.read_text()[logged:].splitlines() if '"level":"INFO"' not in line]
        assert not faults
    ok(api.delete(session.path))
