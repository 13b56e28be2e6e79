"""The figures and the advice, through the API and the workers."""

from harness import CLASSES, corpus, eventually, ok


def test_a_pool_of_machine_labels_is_audited_before_it_is_believed(new_session):
    session, documents = new_session(), corpus(300)
    session.truth = {each["id"]: each["label"] for each in documents}
    made = [each | {"label": CLASSES[0]} if each["label"] == CLASSES[1] else each for each in documents]
    ok(session.post("/documents", documents=made))
    session.ready()
    before = ok(session.get("/quality"))
    assert (before["accuracy"], before["stop"]["advised"]) == (None, False)

    assert len(session.answer(2, count=50)) == 100
    assert eventually(lambda: session.poll(wait=0)["empty_because"] == "all_labelled")
    after, right = (
        ok(session.get("/quality")),
        sum(a == b for a, b in zip(made, documents, strict=True)) / 300,
    )
    [source] = after["sources"]
    assert source["accuracy"]["low"] < right < source["accuracy"]["high"] < 0.9
    assert not after["stop"]["advised"]


def test_unlike_documents_reopen_a_session_that_stopped_itself(new_session):
    session = new_session(corpus(800), stop={"automatic": True})
    session.answer(2, count=70)
    assert ok(session.get("/quality"))["stop"]["advised"]
    assert session.poll(wait=0)["empty_because"] == "stopped"
    session.add(
        [{"id": f"new-{n}", "text": f"simmer the onion and garlic for {n} minutes"} for n in range(20)]
    )
    assert session.ids()
    assert "new_documents" in [each["kind"] for each in ok(session.get("/quality"))["stop"]["missing"]]
