"""A session with no class, or only one, serves everything that needs no model."""

import pytest

from harness import CLASSES, corpus, ok, refusal


@pytest.mark.parametrize(
    ("classes", "settings"),
    [
        ([], {}),
        ([], {"multi_label": True}),
        ([], {"finish": {}}),
        (["food"], {"strategy": "ers-us", "finish": {}}),
    ],
)
def test_a_session_works_before_it_has_two_classes(new_session, api, classes, settings):
    session = new_session(corpus(30), classes=classes, **settings)
    first, second, third = session.ids(count=3)
    ok(session.post("/labels", annotator="ann", labels=[{"id": first, "skip": True}]))
    if classes:
        session.label({second: "food"})
        ok(session.post("/labels", annotator="rule", weak=True, labels=[{"id": third, "label": "food"}]))
    refusal(
        session.post("/labels", annotator="ann", labels=[{"id": third, "label": "sport"}]), 422, "it to the"
    )
    assert session.ready()["labelled"] == len(classes)

    quality = ok(session.get("/quality"))
    assert (quality["accuracy"], quality["stop"]["advised"]) == (None, False)
    assert ok(session.get("/review"))["review"] == []
    assert ok(session.get(f"/documents/{first}/history"))["history"] == []
    assert ok(session.get("/documents", search="soup"))["documents"]
    assert ok(session.get("/documents", like=first))["documents"]
    assert ok(session.get("/annotators"))["annotators"][0]["skips"] == 1
    for path, formats in {"/labels": "jsonl csv parquet", "/table": "csv xlsx parquet"}.items():
        assert all(session.get(path, format=each).is_success for each in formats.split())
    assert len(session.get("/table", format="csv").text.splitlines()) == 31
    for response in session.post("/predict", texts=["soup"]), session.post("/models"), session.get("/model"):
        refusal(response, 409)
    assert api.get("/metrics").is_success
    ok(api.post(f"/v1/archives?id={session.id}-copy", content=session.get("/archive").content))
    ok(api.delete(f"{session.path}-copy"))

    ok(session.patch(classes=CLASSES))
    session.label(session.truth)
    session.ready()
    predicted = ok(session.post("/predict", texts=["soup garlic oven"]))["predictions"][0]["label"]
    assert predicted in ("food", ["food"])
