"""A model file in other people's programs: pickled, and as a scikit-learn classifier."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer

from harness import CLASSES, corpus, ok
from querist import load_model
from querist.errors import Invalid

FIXTURES = Path(__file__).parents[1] / "fixtures"
FRAME = pd.DataFrame(corpus(30, seed=5))
TEXTS = FRAME.text.tolist()


@pytest.fixture
def loaded(new_session, tmp_path):
    def make(documents, **settings):
        session = new_session(documents, **settings)
        session.label(session.truth)
        ok(session.post("/models"))
        (tmp_path / "model").write_bytes(session.get("/model", model=1).content)
        return load_model(tmp_path / "model")

    return make


def test_a_long_list_is_predicted_in_parts_with_the_same_result(loaded, monkeypatch):
    model = loaded(corpus(60))
    whole = (
        model.predict(TEXTS),
        model.predict(TEXTS, fast=True),
        model.probabilities(TEXTS).round(5).tolist(),
    )
    monkeypatch.setattr("querist.engine.model_file.PART", 7)
    assert whole == (
        model.predict(TEXTS),
        model.predict(TEXTS, fast=True),
        model.probabilities(TEXTS).round(5).tolist(),
    )
    assert model.predict([]) == [] and model.probabilities([]).shape == (0, len(CLASSES))


def test_a_model_works_in_a_pipeline_and_survives_pickling(loaded):
    model = loaded(corpus(60))
    expected = model.predict(TEXTS, precision=0.8)
    assert pickle.loads(pickle.dumps(model)).predict(TEXTS, precision=0.8) == expected

    pipeline = make_pipeline(make_column_transformer(("passthrough", ["text"])), model.as_sklearn())
    pipeline = pickle.loads(pickle.dumps(clone(pipeline).fit(FRAME, FRAME.label)))
    assert is_classifier(pipeline) and list(pipeline.classes_) == sorted(CLASSES) != CLASSES
    assert list(pipeline.predict(FRAME)) == [each["label"] for each in expected]
    proba = pipeline.predict_proba(FRAME)
    assert proba.tolist() == [[each["probabilities"][name] for name in sorted(CLASSES)] for each in expected]
    assert roc_auc_score(FRAME.label, proba, multi_class="ovr") > 0.95
    assert cross_val_score(model.as_sklearn(), FRAME.text, FRAME.label, cv=2).min() > 0.8

    unfitted = make_pipeline(model.as_sklearn())
    assert unfitted.predict_proba([]).shape == (0, 3) and unfitted.predict(["garlic soup"]) == ["food"]
    for wrong, cause in (
        ("soup", "list or one column"),
        (FRAME, r"\(30, 3\)"),
        (["a", None], "Row 1 is None"),
    ):
        with pytest.raises(Invalid, match=cause):
            unfitted.predict(wrong)


def test_a_multi_label_model_predicts_an_indicator_matrix(loaded):
    model = loaded([each | {"label": [each["label"]]} for each in corpus(40)], multi_label=True)
    expected = MultiLabelBinarizer().fit_transform([each["label"] for each in model.predict(TEXTS)])
    assert model.as_sklearn().predict(TEXTS).tolist() == expected.tolist()


@pytest.mark.parametrize("sparse", [False, True])
def test_a_model_of_vectors_takes_a_matrix(loaded, sparse):
    matrix, labels = np.tile(np.eye(3), (4, 1)), CLASSES * 4
    vectors = [{"indices": [n % 3], "values": [1]} for n in range(12)] if sparse else matrix.tolist()
    documents = [{"id": str(n), "vector": vectors[n], "label": labels[n]} for n in range(12)]
    classifier = loaded(documents, features="vectors").as_sklearn()
    assert list(classifier.predict(csr_matrix(matrix) if sparse else matrix)) == labels


@pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("format-*/bayes.safetensors")), ids=lambda p: p.parent.name
)
def test_a_file_of_an_earlier_format_can_be_pickled(path):
    model = load_model(path)
    assert pickle.loads(pickle.dumps(model)).predict(TEXTS) == model.predict(TEXTS)
