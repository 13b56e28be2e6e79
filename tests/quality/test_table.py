"""A row's outcome from the model and its own answers, and the figure of the table."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from quality.world import World
from querist.lab.finishing import true_accuracy
from querist.quality.evidence.scores import all_right
from querist.quality.table.accuracy import table_accuracy
from querist.quality.table.answers import Answers
from querist.quality.table.combination import Combination
from querist.quality.table.precision import Precision
from querist.sessions.label_log import Event


def source(world, right, kind="weak", name="rule"):
    """A source that is right with this chance, or with one for each row."""
    said = np.where(
        (world.rng.random(len(world.truth)) < right)[:, None], world.truth, np.roll(world.truth, 1, 1)
    )
    world.log(range(len(said)), kind, annotator="import" if kind == "import" else name, truth=said)
    return said


def person_else(world, said):
    return (all_right(said, world.truth) | ~world.state.labelled(world.seq).unchecked).mean()


@pytest.mark.parametrize("kind", ["weak", "import"])
@pytest.mark.parametrize("multi_label", [False, True])
def test_a_good_source_stands_where_the_model_can_learn_nothing(kind, multi_label):
    world = World(size=800, noise=20, audit_share=0.3, multi_label=multi_label, finish={})
    said = source(world, 0.78, kind)
    for _ in range(5):
        assert true_accuracy(world.state, world.truth) >= person_else(world, said) - 0.01
        world.label(25)


@pytest.mark.parametrize("kind", ["weak", "import"])
def test_a_source_is_overruled_once_checks_show_that_the_model_is_better(kind):
    world = World(size=800, noise=0.2, finish={"accuracy": 1})
    said = source(world, 0.75, kind)
    assert (world.state.labelled(world.seq).outcomes(np.arange(800)).labels == said).all()
    assert true_accuracy(world.label(100).state, world.truth) > person_else(world, said) + 0.08


def test_a_junk_source_costs_at_most_a_point():
    costs = []
    for seed in range(3):
        plain, misled = (World(size=800, noise=0.4, audit_share=0.2, seed=seed) for _ in range(2))
        junk = np.eye(3, dtype=bool)[misled.rng.integers(3, size=800)]
        misled.log(range(800), "weak", annotator="rule", truth=junk)
        misled.label(100)
        plain.log(misled.state.label_log.human.at(misled.seq)[0])
        costs.append(true_accuracy(plain.state, plain.truth) - true_accuracy(misled.state, misled.truth))
    assert np.mean(costs) <= 0.01


def test_a_junk_source_is_left_out_and_two_that_say_the_same_are_not():
    rng, rows, left_out = np.random.default_rng(0), np.arange(100), []
    for _ in range(20):
        truth, junk, guesses = np.eye(3, dtype=bool)[rng.integers(3, size=(3, 100))]
        good = np.where(rng.random((100, 1)) < 0.7, truth, guesses)
        unknown = np.zeros(100), np.ones(3, bool), np.full(100, -1), csr_array((3, 3))
        answers = [Answers("rule", said, rows >= 0, *unknown) for said in (good, junk, good)]
        weights = Combination.fit(np.full((100, 3), 1 / 3), answers, truth, False).weights
        left_out.append(~weights[1:].reshape(3, -1).any(axis=1))
    first, junk, second = np.transpose(left_out)
    assert junk.mean() >= 0.8 and not (first & second).any()


def test_a_sources_confidence_says_which_of_its_labels_to_ask_about():
    world = World(size=600, noise=20, finish={}, audit_share=0)
    unsure = world.rng.random(600) < 0.2
    said = np.where(unsure[:, None], np.roll(world.truth, 1, 1), world.truth).argmax(axis=1)
    world.state.label_log.extend(
        Event(0, row, "llm", "weak", (int(said[row]),), "", 0.97 if unsure[row] else 0.99)
        for row in range(600)
    )
    assert unsure[world.label(25).state.label_log.human.at(world.seq)[0]].all()
    # Those checks all went against the source, but say nothing of the labels that it is sure of.
    assert true_accuracy(world.state, world.truth) >= person_else(world, np.eye(3, dtype=bool)[said]) - 0.01


def test_the_first_checks_of_a_sources_worst_labels_do_not_overrule_the_rest():
    for seed in range(12):
        world = World(size=600, noise=1.2, finish={}, seed=seed)
        confidence = world.rng.random(600)
        mistakes = (world.rng.random(600) > 0.3 + confidence) * world.rng.integers(1, 3, 600)
        said = (world.truth.argmax(axis=1) + mistakes) % 3
        world.state.label_log.extend(
            Event(0, row, "llm", "weak", (int(said[row]),), "", confidence[row]) for row in range(600)
        )
        for _ in range(3):
            accuracy = true_accuracy(world.label(20, batch=20).state, world.truth)
            assert accuracy >= person_else(world, np.eye(3, dtype=bool)[said]) - 0.01


def test_no_machine_overrules_a_person():
    world = World(noise=0.1).label(50)
    source(world, 1.0)
    contrary, rows = np.roll(world.truth, 1, 1), np.arange(590, 600)
    world.log(rows, truth=contrary)
    outcomes = world.state.labelled(world.seq).outcomes(rows)
    assert (outcomes.labels == contrary[rows]).all()
    assert (outcomes.doubt > 0.5).all()


def test_the_interval_holds_the_tables_accuracy_and_is_not_the_models():
    held, gaps = [], []
    for seed in range(24):
        world = World(size=500, noise=0.6, audit_share=0.3, seed=seed)
        if seed % 2:
            source(world, 0.85)
        for _ in range(2):
            figure = table_accuracy(world.label(100, batch=50).state.labelled(world.seq))
            truth = true_accuracy(world.state, world.truth)
            held.append(figure.low <= truth <= figure.high)
            gaps.append(abs(figure.estimate - truth))
        assert figure.high - figure.low < 0.25
    assert np.mean(held) >= 0.9
    assert np.mean(gaps) < 0.04


def test_a_text_counts_as_often_as_the_table_repeats_it():
    world = World(audit_share=0.5).label(100)
    plain = table_accuracy(world.state.labelled(world.seq))
    world.state.line_counts = {int(world.state.label_log.human.at(world.seq)[0][0]): 601}
    repeated = table_accuracy(world.state.labelled(world.seq))
    assert 1 - repeated.estimate == pytest.approx((1 - plain.estimate) / 2)


def test_the_rows_that_meet_a_precision_are_as_many_and_as_right_as_said():
    world = World(size=1500, noise=0.45, audit_share=0.3).label(300, batch=100)
    table, rows = world.state.labelled(world.seq), np.arange(1500)
    outcomes, precision = table.outcomes(rows), Precision(table)
    accepted = precision.accepts(rows, outcomes, 0.95)
    assert 0.3 < accepted.mean() == pytest.approx(precision.share(0.95))
    assert all_right(outcomes.labels, world.truth)[accepted & table.unchecked].mean() >= 0.95
    assert all_right(outcomes.labels, world.truth)[table.unchecked].mean() < 0.95
