"""Error-reduction sampling with the default learner."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import entr

from querist.engine.round import run_round
from querist.features.matrix import Features
from querist.learners.gaussian import learner as gaussian
from querist.learners.model import Training
from querist.strategies.ers_gaussian import GaussianUpdate
from synthetic import study_of, table_of, topic_texts

CANDIDATES, MEASURED_ON = np.arange(100, 106), np.arange(200, 260)


def refitted_loss(model, training, row, label, loss):
    rows, targets = np.append(training.rows, row), np.vstack([training.targets, label])
    after = model.refitted(replace(training, rows=rows, targets=targets))
    proba = after.probabilities(after.scores(training.table.take(MEASURED_ON)))
    proba = np.stack([proba, 1 - proba], axis=-1) if training.multi_label else proba[:, None]
    return (entr(proba).sum(axis=-1) if loss == "log" else 1 - proba.max(axis=-1)).mean(axis=0)


@pytest.fixture
def fitted(clusters, monkeypatch):
    """Fits two views and terms. Trust and temperature are held, as the closed form holds them."""
    monkeypatch.setattr(gaussian, "sharpness", lambda *_: 4.0)
    monkeypatch.setattr(gaussian, "trust_in", lambda *_: 0.5)

    def fit(classes, multi_label=False):
        table, targets, names = clusters(classes=classes, noise=3)
        table = table_of(Features.of(table.whole.dense, table.whole.sparse, (32, 16)))
        training = Training(np.arange(25), targets[:25], multi_label, table, names)
        return gaussian.auto().fit(training, None, None), training

    return fit


@pytest.mark.parametrize(("classes", "loss"), [(2, "log"), (3, "zero-one"), (10, "log")])
def test_the_closed_form_equals_refitting(fitted, classes, loss):
    model, training = fitted(classes)
    chances = model.probabilities(model.scores(training.table.take(CANDIDATES)))
    losses = [
        [refitted_loss(model, training, row, label, loss)[0] for label in np.eye(classes, dtype=bool)]
        for row in CANDIDATES
    ]
    errors = GaussianUpdate(model, training, CANDIDATES, MEASURED_ON).errors(loss, classes)
    assert errors == pytest.approx((chances * losses).sum(axis=1), abs=1e-5)


def test_with_overlapping_labels_the_closed_form_equals_refitting(fitted):
    model, training = fitted(3, multi_label=True)
    chances = model.probabilities(model.scores(training.table.take(CANDIDATES)))
    no, yes = (
        np.array([refitted_loss(model, training, row, [has] * 3, "log") for row in CANDIDATES])
        for has in (False, True)
    )
    errors = GaussianUpdate(model, training, CANDIDATES, MEASURED_ON).errors("log", 3)
    assert errors == pytest.approx((chances * yes + (1 - chances) * no).sum(axis=1), abs=1e-5)


def test_a_batch_does_not_ask_twice_for_one_text(fitted):
    model, training = fitted(3)
    thrice = np.tile(np.arange(100, 130), 3)
    update = GaussianUpdate(model, training, thrice, MEASURED_ON)
    assert len(set(thrice[update.ranked("log", 3, 0)[:3]])) == 1
    assert len(set(thrice[update.ranked("log", 3, 3)[:3]])) == 3


@pytest.mark.parametrize("strategy", ["ers-us", "ers-fpl", "committee"])
def test_past_the_exact_solver_strategies_go_on(strategy, monkeypatch):
    monkeypatch.setattr(gaussian, "EXACT_UP_TO", 255)
    state = study_of(*topic_texts(330), 300, strategy=strategy)
    assert sorted(run_round(state, 100).rows) == list(range(300, 330))
