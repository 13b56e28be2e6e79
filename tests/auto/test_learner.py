from dataclasses import replace

import numpy as np
import pytest

from querist.features.arrays import pack, unpack
from querist.features.matrix import Features, unit
from querist.learners.gaussian import iterative, regression, view_weights
from querist.learners.gaussian import learner as gaussian
from querist.learners.gaussian.kernel import NOISE
from querist.learners.model import Training
from synthetic import table_of


def fit(table, targets, rows, previous=None, names=None, multi_label=False):
    rows = np.array(rows, np.int64)
    return gaussian.auto().fit(Training(rows, targets[rows], multi_label, table, names), None, previous)


def accuracy(model, table, targets):
    return (model.scores(table.whole).argmax(axis=1) == targets.argmax(axis=1)).mean()


def assert_proportional(scores, reference, tolerance=1e-3):
    np.testing.assert_allclose(scores / scores.std(), reference / reference.std(), atol=tolerance)


@pytest.mark.parametrize("classes", [3, 64])
def test_scores_and_held_out_equal_plain_kernel_ridge(clusters, classes):
    table, targets, _ = clusters(classes=classes)
    whole, count = table.whole, 150
    kernel = whole.dot(whole).astype(np.float64) / np.median(whole.lengths[:140]) ** 2
    kernel += view_weights.CONSTANT * 4 / classes**2
    kernel += (classes == 64) * (unit(whole.dense) @ unit(whole.dense).T) ** 3

    def plain(rows):
        noisy = kernel[np.ix_(rows, rows)] + NOISE * np.eye(len(rows))
        return kernel[:, rows] @ np.linalg.solve(noisy, targets[rows] - 1 / classes)

    model, rows = fit(table, targets, range(count)), np.arange(count)
    assert_proportional(model.scores(whole), plain(rows))
    left_out = np.log(model.held_out()[::10])
    reference = np.array([plain(np.delete(rows, row))[row] for row in rows[::10]])
    assert_proportional(left_out - left_out.mean(axis=1, keepdims=True), reference)


@pytest.mark.parametrize("multi_label", [False, True])
def test_the_previous_model_does_not_show(clusters, multi_label):
    table, truth, names = clusters()
    rng, rows, targets, model = np.random.default_rng(0), [], truth.copy(), None
    for count in [0, 1, 2, 3, 70, 127, 128, 129, 300, 301, 256, 100, 101, 102, 103, 260]:
        rows = [*rows, *np.setdiff1d(np.arange(400), rows)][:count]
        if count == 102:
            targets[rows[5]] = np.roll(targets[rows[5]], 1)
        if count in (103, 260):
            del rows[rng.integers(64, count)]
        earlier, model = model, fit(table, targets, rows, model, names, multi_label)
        cold = fit(table, targets, rows, None, names, multi_label)
        np.testing.assert_allclose(model.scores(table.whole), cold.scores(table.whole), atol=2e-3)
        np.testing.assert_allclose(model.held_out(), cold.held_out(), atol=1e-3)
        if count == 301:
            assert np.shares_memory(model.fitted.ridge.blocks[1], earlier.fitted.ridge.blocks[1])


@pytest.mark.parametrize("classes", [3, 32])
def test_the_iterative_solver_agrees_with_the_exact_one(clusters, monkeypatch, classes):
    table, targets, _ = clusters(1500, classes, noise=3)
    exact = fit(table, targets, range(1300))
    monkeypatch.setattr(gaussian, "EXACT_UP_TO", 100)
    solved = fit(table, targets, range(1300), exact)
    assert solved.fitted.solution
    assert np.corrcoef(solved.scores(table.whole).ravel(), exact.scores(table.whole).ravel())[0, 1] > 0.9
    assert np.abs(solved.held_out() - exact.held_out()).mean() < 0.03


def test_with_many_labels_new_corrected_and_withdrawn_ones_need_no_new_solution(clusters, monkeypatch):
    table, targets, _ = clusters(1500, noise=3)
    monkeypatch.setattr(gaussian, "EXACT_UP_TO", 100)
    before = fit(table, targets, range(1300))
    checkpoint = np.arange(1300), targets[:1300].copy(), None
    rows = np.delete(np.arange(1310), np.arange(600, 620))
    targets[700:720] = np.roll(targets[700:720], 1, axis=1)
    solved = fit(table, targets, rows)
    fit(table, targets, range(650), before)  # as the quality figures do, between two rounds
    monkeypatch.delattr(iterative.Solution, "of")
    moved = gaussian.auto().fit(
        Training(rows, targets[rows], False, table, checkpoint=lambda: checkpoint), None, before
    )

    def apart(model):
        return np.abs(model.regression.scores(table.whole) - solved.regression.scores(table.whole)).mean()

    assert apart(moved) < 0.5 * apart(before)
    assert np.abs(moved.held_out() - solved.held_out()).mean() < 0.03


def test_the_labels_choose_the_view(clusters):
    table, targets, _ = clusters(1000, noise=2)
    misleading = clusters(1000, 7, noise=0.5)[0].whole.dense
    for views, telling in ([misleading, table.whole.dense / 2], 1), ([table.whole.dense / 2, misleading], 0):
        plain, weighed = (table_of(Features.of(np.hstack(views), None, widths)) for widths in ((), (48, 48)))
        model = fit(weighed, targets, range(50))
        weights = model.fitted.tuning.weights.views
        assert weights[telling] > 4 * weights[1 - telling]
        assert accuracy(model, weighed, targets) > accuracy(fit(plain, targets, range(50)), plain, targets)


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("count", [0, 1, 150])
def test_a_compact_model_expands_to_the_same_scores(clusters, multi_label, count):
    table, targets, names = clusters(classes=20)
    training = Training(np.arange(count), targets[:count], multi_label, table, names)
    learner = gaussian.auto()
    model = learner.fit(training, None, None)
    stored = pack(model.compact())
    assert len(stored) < 4 * count * 20 + 1000
    expanded = learner.expand(unpack(stored), training)
    np.testing.assert_array_equal(expanded.scores(table.whole), model.scores(table.whole))


def test_names_help_and_labels_overrule_them(clusters):
    table, targets, names = clusters()
    assert accuracy(fit(table, targets, [], names=names), table, targets) > 0.95
    wrong = names[np.array([1, 2, 0])]
    assert accuracy(fit(table, targets, [], names=wrong), table, targets) < 0.05
    without = accuracy(fit(table, targets, range(12)), table, targets)
    assert accuracy(fit(table, targets, range(12), names=wrong), table, targets) == pytest.approx(
        without, abs=0.02
    )


@pytest.mark.parametrize("noise", [2, 4])
def test_probabilities_are_calibrated(clusters, noise):
    table, targets, _ = clusters(3000, noise=noise)
    model = fit(table, targets, range(400))
    confidence = model.probabilities(model.scores(table.whole)).max(axis=1).mean()
    assert confidence == pytest.approx(accuracy(model, table, targets), abs=0.04)


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_the_scale_of_the_features_does_not_matter(clusters, scale):
    (table, targets, _), scaled = clusters(classes=20), clusters(classes=20, scale=scale)[0]
    expected = fit(table, targets, range(90)).scores(table.whole)
    np.testing.assert_allclose(fit(scaled, targets, range(90)).scores(scaled.whole), expected, atol=0.01)


@pytest.mark.parametrize("rows", [[], [0], [0, 20, 40], range(100)])
def test_a_saved_model_gives_the_same_probabilities(clusters, rows):
    table, targets, names = clusters(classes=20)
    model = fit(table, targets, rows, names=names)
    loaded = gaussian.auto().load(unpack(pack(model.arrays())))
    np.testing.assert_array_equal(loaded.scores(table.whole), model.scores(table.whole))
    np.testing.assert_allclose(loaded.probabilities(loaded.scores(table.whole)).sum(axis=1), 1, rtol=1e-5)


def test_without_room_the_weakest_columns_lose_their_weights(clusters, monkeypatch):
    table, targets, _ = clusters()
    full = fit(table, targets, range(100)).regression
    monkeypatch.setattr(regression, "SPARSE_WEIGHTS", 30)
    pruned = fit(table, targets, range(100)).regression
    assert set(pruned.columns) == set(full.columns[np.argsort(np.abs(full.sparse[1:]).max(axis=1))[-10:]])
    kept = np.append(True, np.isin(full.columns, pruned.columns))
    expected = replace(full, sparse=full.sparse * kept[:, None]).scores(table.whole)
    np.testing.assert_allclose(pruned.scores(table.whole), expected, atol=1e-5)
