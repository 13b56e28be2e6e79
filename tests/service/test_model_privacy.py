"""A model file that is made after a deletion holds nothing of the deleted documents."""

import pytest

from harness import corpus, ok
from querist.engine.model_file import Classifier
from querist.store.layout import Keys

PRIVATE = [{"id": f"private-{n}", "text": "quokka 48213 garlic soup", "label": "food"} for n in (1, 2)]


def downloaded(session, **params):
    return Classifier.from_bytes(session.get("/model", **params).raise_for_status().content)


def traces(model):
    """The private terms that the model knows, and the documents that it measures novelty against."""
    return set(model.transform.terms("quokka 48213")) & {"quokka", "48213"}, len(model.novelty.pool)


@pytest.mark.parametrize(
    ("settings", "labelled", "first"),
    [
        ({"features": "terms"}, False, "download"),
        ({"features": "terms", "learner": "knn"}, True, "save"),
        ({"features": "auto"}, True, "save an earlier point"),
    ],
)
def test_deleted_documents_leave_every_later_model_file(service, new_session, settings, labelled, first):
    session = new_session([*corpus(30), *PRIVATE], **settings)
    session.label({each["id"]: each["label"] for each in corpus(12) + PRIVATE * labelled})
    earlier = ok(session.post("/models"))
    session.label({"d0-20": session.truth["d0-20"]})
    assert traces(downloaded(session)) == ({"quokka", "48213"}, 32)

    for each in PRIVATE:
        ok(session.api.delete(f"{session.path}/documents/{each['id']}"))
    if first != "download":
        saved = ok(session.post("/models", **({} if first == "save" else {"seq": earlier["seq"]})))
        assert saved["labels"] == 12 + (first == "save")
        assert traces(downloaded(session, model=saved["version"])) == (set(), 30)
    model = downloaded(session)
    assert traces(model) == (set(), 30) and "garlic" in model.transform.terms("garlic")
    (served,) = ok(session.post("/predict", texts=["garlic soup"], wait=30))["predictions"]
    assert model.predict(["garlic soup"])[0]["probabilities"] == pytest.approx(served["probabilities"])

    session.ready()
    epoch = service.redis.hget(Keys(session.id).epoch, "id")
    downloaded(session)
    assert service.redis.hget(Keys(session.id).epoch, "id") == epoch, "one refit is enough"
