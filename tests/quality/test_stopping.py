import numpy as np
import pytest

from quality.world import World, overconfident
from querist.learners.linear import svm
from querist.quality.assess import assess


def advice(world):
    return assess(world.state, world.seq).stop


@pytest.mark.parametrize("learner", [None, overconfident()])
def test_stability_waits_while_labels_still_help(learner):
    world = World(size=3000, noise=0.4, dimensions=300, learner=learner).label(100)
    early, accuracy = advice(world), world.accuracy(*world.test)
    assert not early.advised
    assert "still improving" in early.reason
    assert world.label(100).accuracy(*world.test) > accuracy + 0.02


@pytest.mark.parametrize("multi_label", [False, True])
def test_an_easy_problem_stops_early_but_not_at_once(multi_label):
    world = World(noise=0.1, multi_label=multi_label).label(25)
    assert advice(world).reason == "It is too early to tell before 50 labels."
    assert advice(world.label(75)).advised


def test_a_model_that_has_not_met_every_class_is_not_called_stable():
    world = World(noise=0.1)
    first, second = np.flatnonzero(world.truth[:, 0]), np.flatnonzero(world.truth[:, 1])
    world.log(first[:60])
    assert advice(world).reason == "Every label so far is the same."
    world.log(second[:60])
    assert advice(world).reason == "Class 'c' has no label yet."


def test_a_budget_counts_labels():
    world = World(stop={"rule": "none", "budget": 30}).label(25)
    assert (advice(world).advised, advice(world).reason) == (False, "The budget has 5 labels left.")
    assert advice(world.label(5, batch=5)).advised


def test_a_target_needs_the_whole_interval_above_it():
    world = World(noise=0.1, stop={"target_accuracy": 0.9}).label(100)
    quality = assess(world.state, world.seq)
    assert quality.accuracy.low < 0.9 < quality.accuracy.estimate
    assert not quality.stop.advised
    assert advice(world.label(300)).advised
    assert not advice(World(audit_share=0, stop={"target_accuracy": 0.1}).label(100)).advised


def test_nothing_left_to_label():
    world = World(size=10, stop={"rule": "none"})
    world.log(range(8))
    world.log([8], "delete")
    assert not advice(world).advised
    world.log([9], "skip")
    assert advice(world).advised
    world.log([9], "retract")
    assert not advice(world).advised


def test_the_margin_empties_before_the_pool_does():
    world = World(noise=0.25, learner=svm(), audit_share=0, stop={"rule": "empty-margin"}).label(50)
    assert not advice(world).advised
    assert advice(world.label(350)).reason.startswith("The margin holds 0 of a sample of 200")
    assert advice(world).advised


def test_confidence_must_fall_three_rounds_running():
    world = World(noise=0.2, stop={"rule": "falling-confidence"})
    world.log(range(30))
    world.log(range(30, 60))
    world.log(range(60, 200))
    world.truth[200:] = np.roll(world.truth[200:], 1, axis=1)
    advised = []
    for start in (200, 230, 260):
        world.log(range(start, start + 30))
        advised.append(advice(world).advised)
    assert advised == [False, False, True]
