import pytest

from harness import CLASSES, Session, corpus, eventually, ok, refusal


def test_creating_twice_is_harmless_and_another_session_conflicts(api, new_session):
    session = new_session()
    same = {"id": session.id, "classes": CLASSES, "features": {"name": "terms"}}
    assert api.post("/v1/sessions", json=same).status_code == 200
    refusal(api.post("/v1/sessions", json=same | {"seed": 5}), 409, "seed")
    assert session.id in [each["id"] for each in ok(api.get("/v1/sessions"))["sessions"]]
    assert session.status()["ready"]


@pytest.mark.parametrize(
    ("settings", "word"),
    [
        ({"strategy": "guess"}, "guess"),
        ({"strategy": {"name": "husf", "deep": 3}}, "deep"),
        ({"strategy": "ers-us", "learner": "knn"}, "knn"),
        ({"classes": ["a", " A "]}, "twice"),
        ({"id": "a/b"}, "a/b"),
        ({"stratgy": "random"}, "stratgy"),
    ],
)
def test_a_bad_session_is_refused_by_name_and_not_stored(api, settings, word):
    refusal(api.post("/v1/sessions", json={"id": "bad", "classes": CLASSES} | settings), 422, word)
    refusal(api.get("/v1/sessions/bad"), 404, "bad")


def test_bad_requests_name_their_cause_and_store_nothing(service, new_session):
    session = new_session(corpus(5))
    good = {"id": "d0-0", "label": "food"}
    refusal(session.post("/labels", annotator="a", labels=[good, {"id": "x", "label": "food"}]), 404, "'x'")
    refusal(session.post("/labels", annotator="a", labels=[good, {"id": "d0-1", "label": "tea"}]), 422, "tea")
    refusal(session.post("/labels", annotator="a", labels=[good, {"id": "d0-1"}]), 422, "exactly one")
    refusal(session.post("/labels", annotator="a", labels=[good | {"label": CLASSES}]), 422, "multi_label")
    refusal(session.post("/documents", documents=[{"text": "a"}, {"text": "b", "label": "tea"}]), 422, "tea")
    refusal(session.post("/documents", documents=[{"text": "a"}, {"id": "b"}]), 422, "documents.1", "text")
    refusal(session.post("/documents", documents=[{"text": "a"}, {"id": "d0-0", "text": "b"}]), 409, "d0-0")
    for path in ("/labels", "/documents"):
        broken = {"content": b'{"documents": [', "headers": {"content-type": "application/json"}}
        refusal(session.api.post(session.path + path, **broken), 400, "not valid JSON")
    with service.client(None) as stranger:
        refusal(
            stranger.post(session.path + "/labels", json={"annotator": "a", "labels": [good]}), 401, "key"
        )
    assert (session.status()["documents"], session.events()) == (5, [])


def test_classes_are_added_renamed_and_merged_mid_session(new_session):
    session = new_session(corpus(60))
    session.answer(4, count=5)
    before = ok(session.get("/annotators"))["classes"]
    change = {"rename": {"sport": "games"}, "merge": {"space": "food"}, "classes": ["games", "food", "sport"]}
    ok(session.patch(**change))
    merged = {"games": before["sport"], "food": before["food"] + before["space"], "sport": 0}
    assert ok(session.get("/annotators"))["classes"] == merged
    assert list(session.poll()["queries"][0]["probabilities"]) == ["games", "food", "sport"]
    predictions = ok(session.post("/predict", texts=["goal referee", "rocket orbit"], wait=30))["predictions"]
    assert [each["label"] for each in predictions] == ["games", "food"]
    refusal(session.patch(classes=["games", "food"]), 422, "leaves out 'sport'")
    refusal(session.post("/labels", annotator="a", labels=[{"id": "d0-0", "label": "space"}]), 422, "space")


def test_a_change_sent_twice_does_no_harm(new_session):
    session = new_session()
    for _ in range(2):
        changed = ok(session.patch(rename={"sport": "games"}, merge={"space": "food"}))
        assert [each["name"] for each in changed["classes"]] == ["games", "food"]


def test_a_swap_sent_twice_stays_swapped_unless_it_is_a_new_request(new_session):
    session, swap = new_session(), {"rename": {"sport": "food", "food": "sport"}}
    for _ in range(2):
        assert ok(session.patch(**swap))["classes"][0]["name"] == "food"
    back = session.api.patch(session.path, json=swap, headers={"Idempotency-Key": "back"})
    assert ok(back)["classes"][0]["name"] == "sport"


@pytest.mark.parametrize("at_once", [False, True])
def test_a_new_class_of_a_merged_name_is_merged_again(new_session, at_once):
    session, merge, classes = new_session(corpus(3)), {"space": "food"}, ["sport", "food", "space"]
    for change in (
        [{"merge": merge, "classes": classes}] if at_once else [{"merge": merge}, {"classes": classes}]
    ):
        ok(session.patch(**change))
    session.label({"d0-0": "space"})
    assert [each["name"] for each in ok(session.patch(merge=merge))["classes"]] == ["sport", "food"]
    assert ok(session.get("/documents/d0-0"))["label"] == "food"


def test_only_a_class_that_existed_can_be_renamed_or_merged(new_session):
    session = new_session(find={"class": "sport"})
    ok(session.patch(rename={"sport": "games"}))
    assert ok(session.patch(merge={"games": "food"}))["find"]["class"] == "food"
    ok(session.patch(merge={"games": "food"}, rename={"space": "sky"}))
    refusal(session.patch(rename={"tea": "food"}), 422, "'tea'")
    refusal(session.patch(merge={"tea": "food"}), 422, "'tea'")


def test_a_change_from_a_stale_reading_is_refused(new_session):
    session = new_session(audit_share=0.5)
    read = {"If-Match": f'"{session.status()["version"]}"'}
    ok(session.api.patch(session.path, json={"instructions": "New.", "audit_share": None}, headers=read))
    refusal(session.api.patch(session.path, json={"instructions": "Old."}, headers=read), 409, "changed")
    assert (session.status()["instructions"], session.status()["audit_share"]) == ("New.", None)


def test_the_strategy_changes_mid_way(new_session):
    session = new_session(corpus(80), strategy="random")
    session.answer(2, count=5)
    assert ok(session.patch(strategy="ers-fpl"))["methods"]["learner"]["name"] == "auto"
    session.ready()
    session.answer(6)
    assert session.poll()["queries"][0]["reason"].startswith("fpl:")
    assert sum(arm["plays"] for arm in session.status()["policy"]["arms"].values()) == 6
    assert f'querist_fpl_plays{{arm="random",session="{session.id}"}}' in session.api.get("/metrics").text


def test_a_missing_encoder_shows_with_the_way_out_and_queries_go_on(api, new_session, tmp_path):
    session = new_session(features={"name": "auto", "encoder": str(tmp_path)})
    documents = corpus(30)
    ok(
        session.post(
            "/documents", documents=documents[:20] + [{"text": each["text"]} for each in documents[20:]]
        )
    )
    assert '"terms"' in eventually(lambda: session.status()["error"])
    assert not session.status()["ready"]
    assert session.poll()["queries"][0]["suggestion"] in CLASSES
    ok(session.patch(features="terms"))
    assert session.ready()["error"] is None


def test_a_session_made_again_starts_empty(api, new_session):
    session = new_session(corpus(20))
    session.answer(3)
    ok(api.delete(session.path))
    refusal(session.post("/queries", annotator="ann"), 404, session.id)
    again = Session(api, session.id, corpus(10, seed=1))
    assert again.ids()[0].startswith("d1-")
    refusal(again.post("/predict", texts=["goal"]), 409, "no model")
