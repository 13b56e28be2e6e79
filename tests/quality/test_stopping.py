import numpy as np
import pytest

from quality.world import World, overconfident
from querist.features.matrix import Features, unit
from querist.learners.linear import svm
from querist.quality.evidence.intervals import sequential_bound


def advice(world):
    return world.quality().stop


def missing(world):
    return [each.kind for each in advice(world).missing]


@pytest.mark.parametrize("learner", [None, overconfident()])
def test_stability_waits_while_labels_still_help(learner):
    world = World(size=3000, noise=0.4, dimensions=300, learner=learner).label(100)
    early, accuracy = advice(world), world.accuracy(*world.test)
    assert not early.advised
    assert "still improving" in early.reason
    assert f"add about {100 * early.gain.estimate:.1f} points" in early.reason
    assert early.gain.high > early.gain.estimate > 0.02
    assert world.label(100).accuracy(*world.test) > accuracy + 0.02


@pytest.mark.parametrize("multi_label", [False, True])
def test_an_easy_problem_stops_early_but_not_at_once(multi_label):
    world = World(noise=0.1, multi_label=multi_label).label(25)
    assert missing(world)[0] == "labels"
    assert advice(world.label(100)).advised
    assert not missing(world)


def test_no_stop_while_a_class_has_no_label():
    world = World(noise=0.1, shares=(0.6, 0.4, 0)).label(300, batch=100)
    assert missing(world) == ["class"]
    assert "Recall is unknown for class 'c'" in advice(world).reason


@pytest.mark.parametrize("stop", [{}, {"target_accuracy": 0.8}])
def test_no_stop_while_the_model_misses_most_of_a_class(stop):
    world = World(size=2000, noise=0.1, shares=(0.6, 0.4, 0), stop=stop)
    world.truth[::25] = False, False, True  # nothing in their features shows it
    assert "The model still misses much of class 'c'." in advice(world.label(400, batch=100)).reason
    assert not advice(world).advised


def test_no_stop_while_a_rare_class_is_still_being_found():
    world = World(size=2000, noise=0.1, shares=(0.55, 0.42, 0.03))
    rare, common = np.flatnonzero(world.truth[:, 2]), np.flatnonzero(~world.truth[:, 2])
    world.log([*common[:110], *rare[:15]], reasons=["uncertain"] * 125)
    assert "More documents of class 'c' are still being found." in advice(world).reason
    assert "class" not in missing(world.label(200, batch=100))


def test_no_early_stop_when_a_rare_class_seems_used_up():
    """So it also seems when only one of its clusters has been found."""
    world = World(size=2000, noise=0.1, shares=(0.55, 0.44, 0.01))
    rare = np.flatnonzero(world.truth[:, 2])
    world.log(rare, reasons=["uncertain"] * len(rare))
    assert missing(world.label(125)) == ["class"]
    assert "It takes 200 labels to tell how much of the rare class 'c'" in advice(world).reason
    assert advice(world.label(75)).advised


def test_new_finds_count_even_if_as_many_false_ones_were_dropped(monkeypatch):
    monkeypatch.setattr("querist.quality.model.stopping.UNFOUND", 1)  # as when the model suspects no more
    world = World(size=2000, noise=0.1, shares=(0.55, 0.42, 0.03))
    rare, common = np.flatnonzero(world.truth[:, 2]), np.flatnonzero(~world.truth[:, 2])
    alike = world.state.size + np.arange(70)  # the first few are of the rare class, and mislead the model
    points = unit(world.rng.normal(0, 0.1, (70, 12)) + np.eye(12)[8])
    world.add(Features.of(points), np.eye(3, dtype=bool)[[2] * 4 + [0] * 66])
    world.log([*common[:66], *alike[:34], *rare[:15], *common[66:91]], reasons=["uncertain"] * 140)
    assert "More documents of class 'c' are still being found." in advice(world).reason


def test_labels_that_people_picked_earn_no_stop():
    world = World(size=2000, noise=0.1, extra_audits=40).label(40, batch=40)
    world.log(range(800))
    assert missing(world) == ["labels"]
    assert advice(world.label(75)).advised


def test_no_stop_beside_a_wide_interval():
    world = World(noise=0.1, audit_share=0.05).label(150)
    assert missing(world) == ["audits"]
    world.state.settings = world.settings.model_copy(update={"extra_audits": 25})
    assert advice(world.label(25)).advised


@pytest.mark.parametrize(("size", "stop"), [(600, {}), (150, {}), (600, {"budget": 150})])
def test_no_stop_until_the_second_annotator_is_done(size, stop):
    world = World(size, noise=0.1, overlap=2, stop=stop).label(150)
    rows, _ = world.state.label_log.at(world.seq)
    world.log(rows[1:], annotator="bob")
    assert missing(world) == ["overlap"]
    assert advice(world).enough_documents
    world.log(rows[:1], annotator="bob")
    assert advice(world).advised


def test_new_documents_take_the_advice_back_only_if_they_are_unlike_the_others():
    world = World(size=2000, noise=0.1).label(200, batch=50)
    world.add(*world.draw(60))
    assert advice(world).advised
    features, truth = world.draw(30)
    world.add(Features.of(unit(np.roll(features.dense, 6, axis=1))), truth)
    assert missing(world) == ["new_documents"]
    assert "new_documents" not in missing(world.label(100))


def test_a_budget_counts_labels():
    world = World(stop={"rule": "none", "budget": 30}).label(25)
    assert (advice(world).advised, advice(world).reason) == (False, "The budget has 5 labels left.")
    assert advice(world.label(5, batch=5)).advised


def test_a_target_needs_a_lower_bound_above_it():
    world = World(noise=0.1, stop={"target_accuracy": 0.9}).label(100)
    quality = world.quality()
    assert quality.accuracy.low < 0.9 < quality.accuracy.estimate
    assert not quality.stop.advised
    assert advice(world.label(300)).advised
    assert not advice(World(audit_share=0, stop={"target_accuracy": 0.1}).label(100)).advised


def test_a_target_is_not_reached_by_an_interval_that_holds_for_one_look_only():
    world = World(size=3000, noise=0.5, audit_share=1).label(200, batch=100)
    low = world.quality().accuracy.low
    for target, kinds in (low - 0.001, ["target"]), (low - 0.1, []):
        stop = world.settings.stop.model_copy(update={"target_accuracy": target})
        world.state.settings = world.settings.model_copy(update={"stop": stop})
        assert missing(world) == kinds


def test_the_bound_for_a_target_holds_at_every_look():
    """The exact chance that a model of 80% is ever said to be better, tested after each of 400 audits."""
    chances, wrongly, most_misses = np.ones(1), 0, -1
    for audits in range(1, 401):
        chances = np.convolve(chances, [0.8, 0.2])  # by the number of misses
        most_misses += sequential_bound(audits - most_misses - 1, most_misses + 1, 0.05) > 0.8
        wrongly += chances[: most_misses + 1].sum()
        chances[: most_misses + 1] = 0
    assert 0.02 < wrongly <= 0.05


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("members", [3, 22])
def test_a_class_that_is_nearly_all_labelled_does_not_hold_the_stop(multi_label, members):
    world = World(size=1000, noise=0.1, shares=(0.6, 0.4, 0), multi_label=multi_label, audit_share=0.3)
    world.truth[: 45 * members : 45] = False, False, True  # nothing in their features shows it
    assert "class" in missing(world.label(300, batch=100))
    assert "class" not in missing(world.label(600, batch=300))
    assert advice(world).advised
    assert ("misses much of class 'c', of which little is left" in advice(world).reason) == (members == 22)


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
    world.log(range(60, 200), reasons=["uncertain"] * 140)
    world.truth[200:] = np.roll(world.truth[200:], 1, axis=1)
    met = []
    for start in (200, 230, 260):
        world.log(range(start, start + 30))
        met.append("improving" not in missing(world))
    assert met == [False, False, True]


def test_a_search_has_no_default_audits_and_its_own_advice():
    quality = World(noise=0.1, find="c").label(150).quality()
    assert (quality.audits, quality.find.read) == (0, 150)
    assert "recall of 95%" in quality.stop.reason
