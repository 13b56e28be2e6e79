"""`finish`: the stop means that the table meets its accuracy."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom

from quality.world import World
from querist.engine.round import run_round
from querist.lab.finishing import true_accuracy, until_finished
from querist.quality.assess import with_table
from querist.quality.table import finish
from querist.quality.table.certificate import Certificate, bounds_up_to, risk_at, risk_of, sampling_rate
from querist.quality.table.finish import Finishing
from querist.quality.table.labelled import LabelledTable, TableModel


def report(world):
    return with_table(world.quality(), world.state.labelled(world.seq))


def finished(world, batch=20):
    *_, labels = until_finished(world.state, world.truth, batch)
    return labels


def test_the_risk_of_one_bound_is_binomial():
    assert risk_at(np.array([30]), 0.1) == pytest.approx(0.9**31)
    assert risk_at(np.array([30, 30, 30]), 0.2) == pytest.approx(binom.cdf(2, 33, 0.2))


def test_all_bounds_hold_together_but_for_the_risk():
    bounds = bounds_up_to(60, 6)
    passed = np.random.default_rng(0).geometric(sampling_rate(bounds, 0.04), (100_000, 7)) - 1
    assert (passed.cumsum(axis=1) > bounds).any(axis=1).mean() == pytest.approx(0.04, abs=0.002)


def test_later_certificates_share_what_the_first_left_of_the_risk():
    assert sum(risk_of(attempt, 0.9) for attempt in range(1, 10_000)) == pytest.approx(0.1, abs=1e-4)


def false_stops(runs, skipping=0.0, repeats=False):
    """The model is as sure of its errors as of the rest, and never learns. Each batch is a look."""
    world = World(size=600, finish={"accuracy": 0.9, "confidence": 0.8})
    rng, false = np.random.default_rng(0), 0
    for run in range(runs):
        wrong = rng.random(600) < 0.14
        said = np.where(wrong[:, None], np.roll(world.truth, 1, axis=1), world.truth)
        proba = np.where(said, 1 - 2 * (doubt := rng.uniform(1e-3, 0.02, (600, 1))), doubt)
        world.state = state = world.state.begin(
            world.settings.model_copy(update={"seed": run}), world.state.recipe, world.state.table, None, 600
        )
        state.line_counts = dict.fromkeys(np.flatnonzero(wrong)[:10].tolist(), 5) if repeats else {}
        table = LabelledTable(state, 0, 600, TableModel("latest", proba.__getitem__))
        finishing = Finishing(table, world.settings.finish)
        certificate = finishing._freeze()
        while not (
            finishing := Finishing(replace(table, seq=world.seq, certificate=certificate), finishing.target)
        ).done:
            if not len(rows := np.append(finishing.tally.sample, finishing.tally.others)[:12]):
                break
            skipped = rng.random(len(rows)) < skipping * wrong[rows]
            world.log(rows[skipped], "skip")
            world.log(rows[~skipped])
        errors = finishing.table.lines[wrong & finishing.table.unchecked].sum()
        false += finishing.done and errors > finishing.allowed
    return false / runs


@pytest.mark.parametrize("trouble", [{}, {"skipping": 0.3}, {"repeats": True}])
def test_confident_errors_among_easy_rows_bring_no_false_stop(trouble):
    assert false_stops(50, **trouble) <= 0.24  # the risk is 0.16


def test_that_check_fails_with_too_small_a_sample(monkeypatch):
    monkeypatch.setattr(finish, "sampling_rate", lambda bounds, risk: sampling_rate(bounds, 0.7))
    assert false_stops(30) > 0.3


@pytest.mark.parametrize("multi_label", [False, True])
def test_a_table_is_finished_with_a_fraction_of_its_rows(multi_label):
    world = World(size=1500, noise=0.22, finish={}, multi_label=multi_label)
    assert finished(world) < 750
    quality = report(world)
    assert quality.stop.advised and quality.finish.phase == "done"
    assert true_accuracy(world.state, world.truth) >= quality.table.accuracy.low >= 0.95


@pytest.fixture
def done():
    world = World(size=1000, noise=0.28, finish={})
    finished(world)
    assert report(world).stop.advised and world.state.certificate
    return world


def labels(world):
    return world.state.labelled(world.seq).outcomes(np.arange(world.state.size)).labels


def test_later_labels_change_no_certified_row(done):
    before, rows = labels(done), np.flatnonzero(done.state.labelled(done.seq).unchecked)
    done.log(rows[:400], "weak", annotator="rule", truth=np.roll(done.truth, 1, axis=1))
    done.label(50)
    unchecked = done.state.labelled(done.seq).unchecked
    assert (labels(done) == before)[unchecked].all()
    assert report(done).stop.advised


def test_a_fast_download_changes_no_certified_row(done):
    rows, contrary = np.arange(done.state.size), np.roll(done.truth, 1, axis=1).astype(np.float32)
    assert (done.state.labelled(done.seq).outcomes(rows, contrary).labels == labels(done)).all()


def test_new_documents_withdraw_the_stop_until_they_are_covered(done):
    features, truth = done.draw(800)
    done.add(features, np.roll(truth, 1, axis=1))  # the model is sure of these, and wrong
    assert not report(done).stop.advised
    finished(done, batch=100)
    assert true_accuracy(done.state, done.truth) >= 0.95


def test_a_few_new_documents_are_labelled_without_a_new_sample(done):
    done.add(*done.draw(15))
    before = len(done.state.label_log.human)
    assert finished(done, batch=1) - before <= 15
    assert done.state.attempts == 1


def test_discarded_answers_withdraw_the_stop(done):
    done.log(done.state.label_log.human.at(done.seq)[0][-120:], "retract", annotator="simulation")
    assert not report(done).stop.advised


def test_a_sampled_row_without_an_answer_counts_as_wrong_and_is_asked_again():
    world = World(size=1000, noise=0.28, finish={})
    while not world.state.certificate:
        world.label(20, batch=20)
    ranking = run_round(world.state, 15)
    assert set(ranking.reasons) == {"audit"}
    abandoned = ranking.rows
    for _ in range(8):
        ranking = run_round(world.state, 25, leased=abandoned)
        world.log(ranking.rows, reasons=ranking.reasons)
    assert not ranking.finished
    assert set(run_round(world.state, 15).rows) == set(abandoned)


def test_more_skips_than_the_target_allows_are_named():
    world = World(size=300, finish={}).label(50)
    world.log(np.flatnonzero(world.state.labelled(world.seq).unchecked)[:20], "skip")
    quality = report(world)
    assert (quality.stop.missing[0].kind, quality.finish.remaining) == ("skipped", None)


def test_a_target_that_takes_nearly_every_row_says_so_early():
    world = World(size=1000, noise=3, finish={"accuracy": 0.98}).label(100)
    assert "nearly every row" in report(world).stop.reason


def test_a_higher_confidence_needs_a_new_certificate(done):
    done.state.settings = done.settings.model_validate(
        done.settings.model_dump() | {"finish": {"confidence": 0.99}}
    )
    assert not report(done).stop.advised


def test_a_certificate_survives_storage(done):
    loaded = Certificate.load(done.state.certificate.arrays())
    assert (loaded.order == done.state.certificate.order).all() and loaded.attempt == 1


def test_no_certificate_is_given_up_while_features_are_to_come(done, monkeypatch):
    done.log(done.state.label_log.human.at(done.seq)[0][-120:], "retract", annotator="simulation")
    monkeypatch.setattr(finish, "RESTART", 0)  # any new one would do better
    finishing = Finishing(done.state.labelled(done.seq), done.settings.finish)
    assert finishing.revised(may_freeze=False).table.certificate is done.state.certificate
    assert finishing.revised(may_freeze=True).table.certificate is not done.state.certificate
