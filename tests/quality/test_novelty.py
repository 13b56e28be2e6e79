"""The detector behind `novel`."""

import numpy as np
import pytest

from harness import corpus
from querist.features.matrix import Features, quantise
from querist.features.transform import Inputs
from querist.quality.predictions.novelty import FALSE_ALARMS, NEAR_COPY, NEIGHBOURS, Novelty


def embedded(rng, count, cluster=0):
    points = rng.normal(0, 0.15, (count, 24)) + np.eye(24)[cluster]
    return Inputs([""] * count, {"encoder": quantise(points)[0]})


def test_a_new_cluster_is_novel_and_false_alarms_are_as_stated():
    rng = np.random.default_rng(0)
    detector = Novelty.load(Novelty.fit(embedded(rng, 1500)).arrays())
    assert detector.is_novel(embedded(rng, 3000), None).mean() == pytest.approx(FALSE_ALARMS, abs=0.015)
    assert detector.is_novel(embedded(rng, 100, cluster=1), None).all()


def test_it_agrees_with_plain_distances():
    pool, new = np.random.default_rng(1).normal(size=(2, 300, 4))

    def scores(points, skip):
        nearest = np.sort(np.square(points[:, None] - pool).sum(axis=2))[:, skip : skip + NEIGHBOURS]
        return np.minimum(nearest.mean(axis=1), NEAR_COPY * nearest[:, 0])

    inputs = Inputs([""] * 300, vectors=pool.tolist())
    detector = Novelty.fit(inputs, Features.of(pool, exact=True))
    assert (scores(pool, 1) > detector.threshold).sum() == int(301 * FALSE_ALARMS) - 1
    expected = scores(1.5 * new, 0) > detector.threshold
    assert 0.1 < expected.mean() < 0.9
    assert (detector.is_novel(inputs, Features.of(1.5 * new, exact=True)) == expected).all()


def test_without_an_encoder_unknown_words_make_a_text_novel():
    def texts(classes, seed):
        return Inputs([each["text"] for each in corpus(300, seed, classes)])

    detector = Novelty.fit(texts(["sport", "food"], 0))
    assert detector.is_novel(texts(["sport", "food"], 1), None).mean() < 0.08
    assert detector.is_novel(Inputs(["violin sonata today", "", "火箭发射"]), None).all()


def test_a_tiny_pool_or_one_of_copies_raises_no_false_alarm():
    for size in range(3):
        assert not Novelty.fit(Inputs(["a cat"] * size)).is_novel(Inputs(["a dog"]), None).any()
    copies = Novelty.fit(Inputs(["cats purr", "dogs bark"] * 50))
    assert copies.is_novel(Inputs(["cats purr", "owls hoot"]), None).tolist() == [False, True]
