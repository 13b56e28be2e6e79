import numpy as np
import pytest
from scipy import stats

from querist.lab import statistics


def test_deficiency_is_the_ratio_of_areas():
    full, random = np.array([[0.9]]), np.array([[0.5, 0.7]])
    assert statistics.deficiency(np.array([[0.7, 0.8]]), random, full) == pytest.approx(0.5)
    assert np.isnan(statistics.deficiency(random, random + 0.3, full))


def test_the_jackknife_of_a_mean_is_its_t_interval():
    samples = np.random.default_rng(0).normal(size=8)
    value, margin = statistics.jackknife(lambda kept: samples[kept].mean(), 8)
    assert (value - margin, value + margin) == pytest.approx(
        stats.ttest_1samp(samples, 0).confidence_interval()
    )
    assert f"{statistics.jackknife(lambda kept: 0.5, 1):.2f}" == "0.50"


def test_p_values_are_of_the_paired_one_tailed_test():
    ours, theirs = np.random.default_rng(0).random((2, 6, 5))
    assert statistics.p_values(ours, theirs) == pytest.approx(
        stats.ttest_rel(ours, theirs, alternative="greater").pvalue
    )
    assert statistics.p_values(ours, ours).tolist() == [0.5] * 5


def test_median_confidence_is_a_signed_level():
    theirs = np.zeros((4, 3))
    ours = np.array([[1], [-1], [1], [-1]]) + np.array([0, 1.5, 30])  # p is 0.5, 0.04 and nearly 0
    assert statistics.median_confidence(ours, theirs) == 0.95
    assert statistics.median_confidence(theirs, ours) == -0.95
    assert statistics.median_confidence(ours, ours) == 0


def test_labels_to_reach_reads_the_mean_curve():
    curves = np.array([[0.2, 0.9, 0.9], [0.2, 0.3, 0.7]])
    assert [statistics.labels_to_reach([5, 10, 15], curves, goal) for goal in (0.6, 0.7, 0.9)] == [
        10,
        15,
        None,
    ]


def test_table_7_9_of_the_thesis():
    ranks = [[3, 1, 4, 2]] * 9 + [[2, 1, 4, 3]] * 4 + [[4, 3, 1, 2]]
    test = statistics.friedman(np.array(ranks))
    assert test.ranks == pytest.approx([2.7857, 1.1429, 3.7857, 2.2857], abs=1e-4)
    assert (test.chi_squared, test.f) == pytest.approx((30.43, 34.19), abs=0.01)
    assert test.critical_difference == pytest.approx(2.569 * np.sqrt(20 / 84), abs=1e-3)


def test_two_trials_that_agree_prove_nothing():
    assert statistics.friedman(np.array([[1, 2], [1, 2]])).p == 0.5
