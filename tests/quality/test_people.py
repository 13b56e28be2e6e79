"""Simulated teams: who is asked for a second opinion, and whether the figures stay true."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from quality.world import World
from querist.lab.finishing import true_accuracy
from querist.lab.team import turns
from querist.learners.model import decide
from querist.quality.assess import with_table
from querist.quality.labels.sources import measured_sources
from querist.quality.table.precision import Precision

NOISY = {"a": 0.125, "b": 0.125, "c": 0.125, "careless": 0.5}
CAREFUL = {"a": 0.01, "b": 0.01, "c": 0.01}


def labelled_by(errors, answers, size=2500, noise=0.3, **settings):
    world = World(size, noise, **settings)
    for ranking in turns(world.state, world.truth, errors, 20, np.random.default_rng(world.settings.seed)):
        if world.seq >= answers or ranking.finished:
            break
    return world


def figures(world):
    return with_table(world.quality(), world.state.labelled(world.seq))


def holds(interval, value):
    return interval.low <= value <= interval.high


@pytest.fixture(scope="module", params=[False, True], ids=["single", "multi"])
def noisy(request):
    return labelled_by(NOISY, 800, noise=0.2 if request.param else 0.3, multi_label=request.param)


def test_figures_are_true_of_a_noisy_team(noisy):
    held, settings = [], {"noise": noisy.noise, "multi_label": noisy.settings.multi_label}
    for world in noisy, *(labelled_by(NOISY, 800, seed=seed, **settings) for seed in (1, 2)):
        quality, model, log = figures(world), world.accuracy(*world.test), world.state.label_log
        table, (rows, labels) = true_accuracy(world.state, world.truth), log.human.at(world.seq)
        assert 0.15 < log.team.checks / world.seq <= 0.2
        assert quality.accuracy.high - quality.accuracy.low < 0.25 and table > model - 0.04
        people = (labels == world.truth[rows]).all(axis=1).mean()
        intervals = quality.accuracy, quality.table.accuracy, quality.people.accuracy
        held.append(list(map(holds, intervals, (model, table, people))))
    assert np.sum(held, axis=0).min() >= 2


def test_each_person_is_measured_and_the_careless_one_holds_back_the_stop(noisy):
    found = {each.name: each for each in measured_sources(noisy.state, noisy.seq)}
    for name, error in NOISY.items():
        assert found[name].accuracy.estimate == pytest.approx(1 - error, abs=0.1)
        assert found[name].far_worse == (name == "careless")
    stop = noisy.quality().stop
    assert "checks" in [each.kind for each in stop.missing] and "careless" not in stop.reason


def test_accepted_rows_meet_the_precision_also_among_peoples(noisy):
    table, rows = noisy.state.labelled(noisy.seq), np.arange(noisy.state.size)
    outcomes = table.outcomes(rows)
    right = (outcomes.labels == noisy.truth).all(axis=1)
    accepted = Precision(table).accepts(rows, outcomes, 0.98)
    assert right[~table.unchecked].mean() < 0.97 <= right[accepted & ~table.unchecked].mean()
    accepted = Precision(table).accepts(rows, outcomes, 0.9) & table.unchecked
    assert accepted.sum() > table.unchecked.sum() / 2 and right[accepted].mean() >= 0.9


def test_the_model_gains_from_counting_labels_by_reliability():
    world = labelled_by(
        {"a": 0.05, "b": 0.05, "careless": 0.65, "worse": 0.65}, 500, dimensions=100, noise=0.25
    )
    alike = replace(world.state.fit.training, strengths=None)
    model = world.state.history.learner.fit(alike, None, None)
    plain = (decide(model.probabilities(model.scores(world.test[0])), False) == world.test[1]).all(axis=1)
    assert world.accuracy(*world.test) > plain.mean() + 0.005


def test_peoples_mistakes_count_against_the_table_and_not_against_the_models_precision():
    world = labelled_by(NOISY, 600, size=900, check_share=0.05)
    quality, table = figures(world), true_accuracy(world.state, world.truth)
    assert table < 0.93 and quality.table.accuracy.estimate == pytest.approx(table, abs=0.03)
    assert quality.automation[0].share > 0.9 and world.accuracy(*world.test) > 0.95


def test_a_poor_model_is_not_flattered_by_checks_of_disputed_labels():
    world = labelled_by(NOISY, 800, noise=0.7)
    assert holds(world.quality().accuracy, model := world.accuracy(*world.test)) and model < 0.8


def test_a_careful_team_is_seldom_checked_and_one_annotator_never():
    assert 0 < labelled_by(CAREFUL, 400, noise=0.6).state.label_log.team.checks <= 12
    assert not labelled_by(NOISY, 100, check_share=0).state.label_log.team.checks
    alone = labelled_by({"a": 0.2}, 100, check_share=0.5)
    assert not alone.state.label_log.team.checks
    assert "agreement with that person" in alone.quality().people.note


def test_a_machine_is_not_blamed_for_peoples_mistakes():
    world = labelled_by(NOISY, 500)
    world.log(range(world.state.size), "weak", annotator="rule")
    assert world.quality().sources[0].accuracy.estimate > 0.95


def test_finish_is_reached_by_a_careful_team_and_refused_to_a_noisy_one():
    careful = labelled_by(CAREFUL, 1500, size=1500, finish={"accuracy": 0.95})
    assert figures(careful).stop.advised and careful.seq < 600
    assert true_accuracy(careful.state, careful.truth) >= 0.95

    noisy = labelled_by(NOISY, 700, size=500, noise=0.7, finish={"accuracy": 0.97})
    stop = figures(noisy).stop
    assert not noisy.state.labelled(noisy.seq).unchecked.any()
    assert true_accuracy(noisy.state, noisy.truth) < 0.97
    assert [each.kind for each in stop.missing] == ["noise"] and "check_share" in stop.reason


def test_wrong_answers_in_the_sample_fake_no_errors_so_more_checks_reach_the_target():
    world = labelled_by(NOISY, 1500, size=1500, finish={"accuracy": 0.95}, check_share=0.4)
    assert figures(world).stop.advised and world.state.certificate and world.seq < 900
    assert true_accuracy(world.state, world.truth) >= 0.95


def test_a_small_table_is_not_finished_before_its_people_are_measured():
    world = labelled_by({"a": 0.25, "b": 0.25}, 200, size=70, noise=0.6, finish={"accuracy": 0.95})
    assert true_accuracy(world.state, world.truth) < 0.95 and not figures(world).stop.advised


def test_checks_of_disputed_labels_do_not_lower_the_weights_of_careful_people(noisy):
    team = noisy.state.label_log.team
    for name, error in NOISY.items():
        assert expit(team.weights.people[name] - np.log(team.choices - 1)) == pytest.approx(
            1 - error, abs=0.2
        )
