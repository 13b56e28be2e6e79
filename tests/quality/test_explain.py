import numpy as np
import pytest

from querist.features.auto import auto as auto_features
from querist.features.transform import Inputs
from querist.lab.prepare import prepare
from querist.learners.gaussian.learner import auto as auto_learner
from querist.learners.model import Training
from querist.quality.predictions.explain import explain
from querist.sessions.history import Fit
from querist.sessions.settings import SessionSettings

TEXTS = [
    f"{topic} report from {place}" for topic in ("goal", "bank") for place in ("rome", "oslo", "lima")
] * 2


@pytest.fixture(params=[False, True], ids=["single", "multi"])
def explained(request):
    settings = SessionSettings(classes=["sport", "money"], multi_label=request.param)
    prepared = prepare(settings, auto_features(), Inputs(TEXTS))
    targets = np.repeat(np.eye(2, dtype=bool), 3, axis=0)
    training = Training(np.arange(6) + 6, targets, settings.multi_label, prepared.table)
    fit = Fit(6, training, auto_learner().fit(training, np.random.default_rng(0), None))
    return lambda text: explain(fit, prepared.space, text, prepared.space.transform(Inputs([text])))


def test_the_telling_term_and_the_nearest_label_come_first(explained):
    terms, neighbours = explained("bank report from oslo")
    assert "bank" in terms[0][0]
    assert [weight for _, weight in terms] == sorted((weight for _, weight in terms), reverse=True)
    assert neighbours[0] == (10, pytest.approx(1, abs=1e-3))


def test_terms_against_the_prediction_are_left_out(explained):
    terms = dict(explained("goal report goal report goal bank").terms)
    assert "goal" in terms
    assert "bank" not in terms


def test_an_empty_text_has_no_terms(explained):
    assert explained("").terms == []
