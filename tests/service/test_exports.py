"""Parquet for other tools, and the labels as two splits."""

import json

import pyarrow
import pytest
from pyarrow import parquet

from harness import CLASSES, corpus, ok, refusal
from querist.features.arrays import lottery


def as_arrow(response):
    return parquet.read_table(pyarrow.BufferReader(response.content))


def test_parquet_holds_lists_and_the_names_of_numbered_classes(new_session):
    labels = [[CLASSES[0], CLASSES[2]], []]
    documents = [
        {"id": f"d{n}", "text": "t", "label": each, "metadata": {"tags": ["x"]}}
        for n, each in enumerate(labels)
    ]
    session = new_session(multi_label=True)
    ok(session.post("/documents", documents=documents))
    table = as_arrow(session.get("/table", format="parquet"))
    assert table["querist_label"].to_pylist() == labels
    assert table["tags"].to_pylist() == [["x"], ["x"]]
    exported = as_arrow(session.get("/labels", format="parquet"))
    assert exported["label"].to_pylist() == [[0, 2], []]
    feature = json.loads(exported.schema.metadata[b"huggingface"])["info"]["features"]["label"]["feature"]
    assert feature == {"names": list(CLASSES), "_type": "ClassLabel"}
    refusal(session.get("/table", finds=True), 422, "`find`")


def test_the_test_split_is_a_uniform_sample_that_includes_the_audits(new_session):
    documents = [{"id": f"d{n}", "text": f"goal number {n}"} for n in range(40)]
    session = new_session(documents, seed=3, audit_share=1.0)
    order = [f"d{row}" for row in lottery(3, "audit", 40).argsort()]

    def answer(ids):
        ok(session.post("/labels", annotator="ann", labels=[{"id": id, "label": CLASSES[0]} for id in ids]))

    def ids_of(split):
        return set(as_arrow(session.get("/labels", format="parquet", split=split))["id"].to_pylist())

    answer([order[1], order[-1]])  # picked by hand, so that the audits pass over the first
    assert ids_of("test") == set()
    session.ready()
    answer(
        [each["id"] for each in ok(session.post("/queries", annotator="ann", count=3, wait=10))["queries"]]
    )
    assert (ids_of("test"), ids_of("train")) == (set(order[:4]), {order[-1]})


@pytest.mark.parametrize("format", ["jsonl", "csv", "parquet", "label-studio", "doccano", "table"])
def test_a_sessions_own_export_confirms_none_of_its_labels(new_session, format):
    session, (sport, food, space) = new_session(corpus(3)), CLASSES
    session.label({"d0-0": sport})
    ok(session.post("/documents", documents=[{"id": "d0-1", "label": food}]))
    ok(session.post("/labels", annotator="rule", weak=True, labels=[{"id": "d0-2", "label": space}]))
    file = session.get("/table") if format == "table" else session.get("/labels", format=format, weak=True)

    def send(to, **options):
        options |= {"label_column": "querist_label"} if format == "table" else {}
        return ok(
            to.api.post(f"{to.path}/documents", params=options | {"filename": "a"}, content=file.content)
        )

    assert send(session)["labelled"] == send(session, labels="weak")["labelled"] == 0
    assert send(session, labels="verified")["labelled"] == 2  # someone vouches for the machines' labels
    assert ok(session.get("/documents/d0-0"))["votes"] == {"ann": sport}
    assert send(other := new_session())["added"] == other.status()["labelled"] == 3
