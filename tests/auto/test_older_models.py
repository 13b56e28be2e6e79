"""Model files and settings of earlier formats."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.special import softmax

from querist.engine.migrations import format_1_picks
from querist.engine.model_file import Classifier, load_model
from querist.features.arrays import unpack
from querist.features.matrix import Features, unit
from querist.sessions.settings import SessionSettings

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("*/*.safetensors")), ids=lambda p: f"{p.parent.name}-{p.stem}"
)
def test_a_model_file_predicts_as_it_did_also_once_saved_again(path):
    stored, name = json.loads(path.with_name("predictions.json").read_text()), path.stem
    predictions = Classifier.from_bytes(load_model(path).to_bytes()).predict(stored["texts"])
    for now, then in zip(predictions, stored[name], strict=True):
        assert now["label"] == then["label"]
        # 8-bit products differ a little between processors.
        assert now["probabilities"] == pytest.approx(then["probabilities"], abs=0.03)


@pytest.mark.parametrize("format", [1, 2])
def test_the_class_names_weigh_as_they_did(format):
    path = FIXTURES / f"format-{format}" / "default.safetensors"
    old, model = unpack(path.read_bytes()), load_model(path).model
    dense = unit(np.random.default_rng(0).normal(size=(20, len(model.names))))
    features = Features.of(dense, (20, model.regression.columns.max() + 1), exact=True)
    suggested = softmax(0.8 * 3**0.15 * dense @ old["model.names"], axis=1) - 1 / 3
    expected = model.sharpness * (model.regression.scores(features) + old["model.trust"] * suggested)
    assert model.scores(features) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("named", "learner", "features"),
    [
        ({}, "auto", "auto"),
        ({"strategy": "hus"}, "auto", "auto"),
        ({"strategy": "ers-fpl"}, "bagged-naive-bayes", "terms"),
        ({"strategy": "ers-us", "features": "vectors"}, "bagged-naive-bayes", "vectors"),
        ({"strategy": {"name": "entropy", "prefilter": "committee"}}, "naive-bayes", "terms"),
        ({"strategy": "committee", "features": "pca"}, "auto", "pca"),
        ({"strategy": "conflicting-evidence"}, "naive-bayes", "terms"),
    ],
)
def test_stored_settings_keep_what_was_picked_for_them(named, learner, features):
    picks = format_1_picks(SessionSettings(classes=["a", "b"], **named))
    assert (picks["learner"].name, picks["features"].name) == (learner, features)
    assert picks["features"].parameters.get("encoder") == {"auto": "Xenova/all-MiniLM-L6-v2"}.get(features)
