from dataclasses import replace

import numpy as np
import pytest

from querist.features.arrays import pack, unpack
from querist.features.matrix import unit
from querist.learners import design, gaussian, ridge
from querist.learners.model import Training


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
    kernel = whole.dot(whole).astype(np.float64) / np.median(whole.lengths[:64]) ** 2 + design.CONSTANT
    kernel += (classes == 64) * (unit(whole.dense) @ unit(whole.dense).T) ** 3

    def plain(rows):
        noisy = kernel[np.ix_(rows, rows)] + design.NOISE * np.eye(len(rows))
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
            assert np.shares_memory(model.ridge.blocks[1], earlier.ridge.blocks[1])


def test_the_iterative_solver_agrees_with_the_exact_one(clusters, monkeypatch):
    table, targets, names = clusters(1500, noise=3)
    exact = fit(table, targets, range(1280), names=names)
    monkeypatch.setattr(ridge, "EXACT_UP_TO", 100)
    iterative = fit(table, targets, range(1280), exact, names)
    assert not iterative.ridge.blocks
    assert_proportional(iterative.scores(table.whole), exact.scores(table.whole), 0.1)
    assert np.abs(iterative.held_out() - exact.held_out()).mean() < 0.02

    targets[1280] = np.roll(targets[1280], 1)
    cold = fit(table, targets, range(1281), None, names)
    monkeypatch.delattr(ridge, "solve")
    warm = fit(table, targets, range(1281), iterative, names)
    np.testing.assert_allclose(warm.scores(table.whole), cold.scores(table.whole), atol=1e-3)
    before, after = (model.probabilities(model.scores(table.whole))[1280] for model in (iterative, warm))
    assert after[targets[1280]] > 1.5 * before[targets[1280]]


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


def test_without_room_the_rarest_columns_lose_their_weights(clusters, monkeypatch):
    table, targets, _ = clusters()
    full = fit(table, targets, range(100))
    monkeypatch.setattr(gaussian, "SPARSE_WEIGHTS", 30)
    pruned = fit(table, targets, range(100))
    uses = np.bincount(table.whole[:100].sparse.indices)
    assert sorted(uses[pruned.columns]) == sorted(uses)[-10:]
    kept = np.append(True, np.isin(full.columns, pruned.columns))
    expected = replace(full, sparse=full.sparse * kept[:, None]).scores(table.whole)
    np.testing.assert_allclose(pruned.scores(table.whole), expected, atol=1e-5)
