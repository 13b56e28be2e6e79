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
    assert expit(log_odds(proba, True)) == pytest.approx(proba)


def test_the_target_is_missed_in_at_most_one_run_of_twenty():
    rng, missed, shares = np.random.default_rng(0), [], []
    for _ in range(200):
        pool, odds = rng.uniform(0, 6, (2, 800))
        right = rng.random(800) < expit(0.8 * odds)
        accepted = Acceptance.fit(pool, odds, right, np.zeros(800, bool)).accepts(pool, 0.93)
        missed.append(expit(0.8 * pool[accepted]).mean() < 0.93)
        shares.append(accepted.mean())
    assert np.mean(missed) <= 0.07
    assert np.mean(shares) > 0.5


def test_the_mistakes_on_chosen_queries_are_not_all_held_against_the_pool():
    """Chosen queries are harder than other documents of equal confidence, here by a third of the log-odds."""
    rng = np.random.default_rng(0)
    pool, odds, chosen = rng.uniform(0, 5, 1000), rng.uniform(0, 3, 3000), np.arange(3000) % 5 > 0
    right = rng.random(3000) < expit(np.where(chosen, 0.65, 1) * odds)
    accepted = Acceptance.fit(pool, odds, right, chosen).accepts(pool, 0.9)
    assert expit(pool[accepted]).mean() >= 0.9
    assert accepted.mean() > 0.7


def test_chosen_queries_earn_no_allowance_where_they_are_most_of_the_pool():
    rng = np.random.default_rng(0)
    odds = rng.uniform(0, 5, 2000)
    chances, everything = expit(0.65 * odds), np.arange(2000)
    found = Acceptance.fit(odds[:0], odds, rng.random(2000) < chances, everything >= 0, everything)
    assert 0.88 <= chances[found.accepts(odds, 0.88)].mean() < 0.92


def multi_label_outcome(odds, chances, precision):
    """Fitted to half of the rows. Of the others: which are accepted, and each class's precision there."""
    right = np.random.default_rng(1).random(odds.shape) < chances
    half = len(odds) // 2
    found = Acceptance.fit(odds[:1000], odds[:half], right[:half], np.zeros(half, bool))
    accepted = Acceptance.load(found.arrays()).accepts(odds, precision)
    assert found.share(precision) == accepted[:1000].mean()
    assert not (found.accepts(odds, precision + 0.02) & ~accepted).any()
    named = (odds > 0) & accepted[:, None]
    return accepted, ((chances * named).sum(axis=0) + 1e-9) / (named.sum(axis=0) + 1e-9)


def test_in_a_multi_label_session_the_target_applies_to_each_class():
    rng = np.random.default_rng(0)
    odds = rng.uniform(1, 7, (3000, 10)) * np.where(rng.random((3000, 10)) < [0.02] + [0.2] * 9, 1, -1)
    chances = expit(np.abs(odds))
    chances[odds[:, 0] > 0, 0] = 0.5  # a rare class, which the model names surely and wrongly
    accepted, precisions = multi_label_outcome(odds, chances, 0.9)
    assert (precisions >= 0.9).all()
    assert chances.prod(axis=1).mean() < 0.7 < accepted.mean()  # though whole sets are seldom right


def test_a_class_keeps_its_precision_when_another_rejects_its_surest_documents():
    rng = np.random.default_rng(0)
    first = rng.uniform(0.5, 8, 3000)
    odds = np.column_stack([first, np.where(first > 4, 2.1, -8)])
    accepted, precisions = multi_label_outcome(odds, expit(np.abs(odds)), 0.9)
    assert accepted.any()
    assert (precisions >= 0.9).all()


def test_a_multi_label_session_accepts_some_and_an_older_file_keeps_its_rule():
    world = World(noise=0.3, multi_label=True).label(300, batch=100)
    features, truth = world.test
    odds = log_odds(world.state.fit.proba(features), True)
    accepted = acceptance_of(world.state, world.state.fit).accepts(odds, 0.95)
    named = (odds > 0) & accepted[:, None]
    assert ((named & truth).sum(axis=0) >= 0.95 * named.sum(axis=0)).all()
    assert accepted.mean() > 0.4
    whole_set = Acceptance(np.zeros(1), np.array([0.95]), np.ones(1))
    odds = log_odds(np.array([[0.8, 0.2, 0.1], [0.7, 0.3, 0.1]]), True)
    assert whole_set.accepts(odds, 0.95).tolist() == [True, False]


def test_a_class_that_the_shared_temperature_overrates_keeps_its_precision():
    """Its labels were chosen for another class, so they are no harder in this one than the pool is."""
    rng, missed, shares = np.random.default_rng(0), [], []
    for _ in range(60):
        pool = rng.uniform(0, 6, (300, 1))
        odds = rng.permutation(np.append(rng.uniform(0, 1.5, 380), rng.uniform(0, 6, 20)))[:, None]
        right = rng.random(odds.shape) < expit(0.8 * odds)
        accepted = Acceptance.fit(pool, odds, right, np.ones(400, bool)).accepts(pool, 0.9)
        missed.append(accepted.any() and expit(0.8 * pool[accepted]).mean() < 0.9)
        shares.append(accepted.mean())
    assert np.mean(missed) <= 0.07
    assert np.mean(shares) > 0.1
