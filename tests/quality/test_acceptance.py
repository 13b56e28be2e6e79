"""The thresholds behind `precision`."""

import numpy as np
import pytest
from scipy.special import expit

from quality.world import World, overconfident
from querist.quality.assess import assess
from querist.quality.predictions.acceptance import Acceptance, log_odds
from querist.quality.predictions.automation import acceptance_of


def outcome(world, precision):
    """On unseen documents: the accepted share, and how often those are right."""
    state, (features, truth) = world.state, world.test
    found, proba = acceptance_of(state, state.fit), state.fit.proba(features)
    accepted = found.accepts(log_odds(proba, False), precision)
    right = truth[np.arange(len(truth)), proba.argmax(axis=1)]
    return accepted.mean(), right[accepted].mean() if accepted.any() else 1


def test_the_target_holds_on_unseen_documents_although_the_labels_were_chosen():
    worlds = [World(size=1000, noise=0.5, seed=seed).label(300, batch=100) for seed in range(20)]
    shares, precisions = np.array([outcome(world, 0.95) for world in worlds]).T
    assert (precisions >= 0.94).mean() >= 0.9
    assert precisions.mean() >= 0.95
    assert shares.mean() > 0.35
    trade = assess(worlds[0].state, worlds[0].seq).automation
    assert [each.precision for each in trade] == [0.9, 0.95, 0.99]
    assert trade[0].share > trade[1].share > trade[2].share
    assert trade[1].share == pytest.approx(shares[0], abs=0.07)


def test_a_model_that_is_sure_of_everything_is_not_believed():
    world = World(noise=0.8, learner=overconfident()).label(200, batch=100)
    assert world.accuracy(*world.test) < 0.8
    assert outcome(world, 0.95)[0] < 0.02


@pytest.mark.parametrize(("labels", "precision"), [(8, 0.9), (18, 0.95), (90, 0.99)])
def test_too_few_labels_prove_nothing_even_if_all_are_right(labels, precision):
    def share(count):
        odds = np.linspace(6, 9, count)
        return Acceptance.fit(odds, odds, np.ones(count, bool), np.zeros(count, bool)).share(precision)

    assert (share(labels), share(5 * labels)) == (0, 1)


@pytest.mark.parametrize("seed", range(20))
def test_a_stricter_target_never_accepts_more(seed):
    rng = np.random.default_rng(seed)
    pool, odds = rng.normal(2, 10 ** rng.uniform(-2, 1.2), (2, rng.integers(1, 400)))
    right = rng.random(len(odds)) < expit(rng.normal(0, 2) * odds)
    found = Acceptance.fit(pool, odds, right, rng.random(len(odds)) < 0.5)
    assert np.isfinite(found.precisions).all()
    accepted = np.array([found.accepts(pool, each) for each in (0.5, 0.8, 0.9, 0.99)])
    assert (accepted[1:] <= accepted[:-1]).all()
    assert found.share(0.8) == accepted[1].mean()


def test_confidence_is_the_chance_that_the_whole_prediction_is_right():
    proba = np.array([[0.7, 0.2, 0.1]])
    assert expit(log_odds(proba, False)) == pytest.approx([0.7])
    assert expit(log_odds(proba, True)) == pytest.approx([0.7 * 0.8 * 0.9])
