import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom, entropy
from sklearn.metrics import f1_score, precision_score, recall_score

from quality.world import World, overconfident
from querist.engine.state import RoundState
from querist.features.table import FeatureTable
from querist.learners.model import decide
from querist.quality.assess import assess
from querist.quality.evidence.audits import AUDIT, due_audits
from querist.quality.evidence.intervals import share_interval


def width(quality):
    return quality.accuracy.high - quality.accuracy.low


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("learner", [None, overconfident()])
@pytest.mark.parametrize("size", [0, 1, 6])
def test_every_point_of_a_tiny_session_can_be_assessed(size, learner, multi_label):
    world = World(size, learner=learner, multi_label=multi_label, audit_share=1).label(size, batch=1)
    for seq in range(size + 1):
        quality = assess(world.state, seq, world.test)
        json.dumps(quality.model_dump(), allow_nan=False)
        assert quality.labels == quality.audits == seq
        assert quality.stop.advised == (0 < seq == size)


def test_actively_chosen_labels_alone_give_no_accuracy():
    quality = World(size=400, audit_share=0).label(150).quality()
    assert quality.accuracy is None
    assert all(each.labels and each.precision is None for each in quality.classes)


def test_a_fully_labelled_pool_needs_no_audits():
    world = World()
    world.log(range(600))
    quality = world.quality()
    assert width(quality) < 0.1
    assert quality.accuracy.estimate == pytest.approx(world.accuracy(*world.test), abs=0.05)


@pytest.mark.parametrize("audits", [5, 17, 40, 200])
@pytest.mark.parametrize("claim", [None, 0.3, 0.8, 0.999])
def test_interval_covers_whatever_the_model_claims(claim, audits):
    hits, truths = np.arange(audits + 1), np.linspace(0.05, 0.99, 95)[:, None]
    low, high = share_interval(hits, audits - hits, 0, claim)
    covers = (low <= truths) & (truths <= high)
    coverage = (binom.pmf(hits, audits, truths) * covers).sum(axis=1)
    assert coverage.min() >= 0.95


@pytest.mark.parametrize(
    "settings",
    [{}, {"learner": overconfident()}, {"multi_label": True, "noise": 0.3}],
    ids=["plain", "sure", "multi"],
)
def test_interval_covers_the_true_accuracy(settings):
    covered, errors = [], []
    for seed in range(25):
        world = World(seed=seed, audit_share=0.4, **settings).label(100, batch=50)
        accuracy, truth = world.quality().accuracy, world.accuracy(*world.test)
        covered.append(accuracy.low <= truth <= accuracy.high)
        errors.append(accuracy.estimate - truth)
    assert sum(covered) >= 21
    assert abs(np.mean(errors)) < 0.06


@pytest.mark.parametrize("learner", [None, overconfident()])
def test_audits_are_scored_by_a_model_that_has_not_learnt_them(learner):
    world = World(noise=100, dimensions=400, audit_share=1, learner=learner).label(100, batch=100)
    learnt = world.state.fit.training
    assert world.accuracy(learnt.features, learnt.targets) > 0.8
    assert world.quality().accuracy.estimate < 0.65


def test_more_audits_narrow_the_interval():
    assert width(World(extra_audits=150).label(200).quality()) < width(World().label(200).quality()) / 2


def test_skipping_the_hard_audits_does_not_flatter_the_model():
    world = World(size=3000, audit_share=0).label(100)
    world.state.settings = world.settings.model_copy(update={"extra_audits": 300})
    _, rows = due_audits(world.state, {}, 300)
    right = (decide(world.state.fit.proba(world.state.table.take(rows)), False) == world.truth[rows]).all(1)
    world.log(rows[right], reasons=[AUDIT] * right.sum())
    world.log(rows[~right], "skip", [AUDIT] * (~right).sum())
    quality = world.quality()
    assert (quality.audits, quality.skipped_audits) == (right.sum(), (~right).sum())
    assert quality.accuracy.low < world.accuracy(*world.test) < quality.accuracy.high


def test_an_open_audit_widens_the_interval_and_a_deleted_one_does_not():
    world = World(audit_share=1)
    _, rows = due_audits(world.state, {}, 60)
    world.log(rows[3:], reasons=[AUDIT] * 57)
    while_open = world.quality()
    world.log(rows[:3], "delete")
    assert width(world.quality()) < width(while_open) - 0.03


def test_later_documents_of_another_kind_are_not_vouched_for():
    world = World(noise=0.25, audit_share=0.5).label(200)
    assert world.quality().accuracy.low > 0.9
    features, truth = world.draw(600)
    world.add(features, world.rng.permutation(truth))
    assert world.quality().accuracy.low < world.accuracy(world.state.table.whole, world.truth) < 0.75
    unaudited = world.quality()
    world.label(200)
    caught_up = world.quality()
    assert width(caught_up) < width(unaudited) / 2
    assert caught_up.accuracy.high < 0.85


def test_the_past_is_assessed_as_it_was():
    world = World(audit_share=0.3).label(100)
    seq, then = world.seq, world.quality(world.test)
    rows, _ = world.state.label_log.at(seq)
    world.log(rows[:10], "retract")
    world.log(rows[10:20], "delete")
    world.log(due_audits(world.state, {}, 50)[1], "skip")
    world.label(100)
    assert assess(world.state, seq, world.test) == then
    assert assess(replace(world.state, cache={}), seq, world.test) == then


def test_rows_without_features_count_as_unknown():
    world = World(audit_share=1).label(100)
    whole, half = world.state, np.arange(0, 600, 2)
    table = FeatureTable(whole.table.whole[:0])
    table.add(half, whole.table.take(half))
    state = RoundState.begin(whole.settings, whole.recipe, table, None, 600)
    state.label_log.extend(whole.label_log.events)
    quality = assess(state, 100)
    assert quality.labels == 100
    assert quality.accuracy is None or width(quality) > 2 * width(world.quality())


@pytest.mark.parametrize("multi_label", [False, True])
def test_class_scores_and_test_scores_match_scikit_learn(multi_label):
    world = World(size=2000, noise=0.4, audit_share=0.8, multi_label=multi_label).label(500, batch=250)
    quality, truth = world.quality(world.test), world.test[1]
    predicted = decide(world.state.fit.proba(world.test[0]), multi_label)
    precision, recall = (score(truth, predicted, average=None) for score in (precision_score, recall_score))
    expected = np.column_stack([precision, recall, truth.mean(axis=0)])
    for classes, tolerance in (quality.test.classes, 1e-9), (quality.classes, 0.1):
        found = [[each.precision, each.recall, each.prevalence] for each in classes]
        np.testing.assert_allclose(found, expected, atol=tolerance)
    assert quality.test.accuracy == pytest.approx(world.accuracy(*world.test))
    assert quality.test.macro_f1 == pytest.approx(f1_score(truth, predicted, average="macro"))
    assert quality.test.micro_f1 == pytest.approx(f1_score(truth, predicted, average="micro"))


def test_cem_and_stability_follow_their_definitions():
    world = World().label(100)
    state = world.state
    before, after = (state.history.at(seq).proba(state.table.whole).argmax(axis=1) for seq in (50, 100))
    quality = world.quality()
    assert quality.stability == pytest.approx((before == after).mean())
    assert quality.cem == pytest.approx(
        entropy(np.bincount(np.delete(after, state.fit.training.rows)), base=3)
    )
