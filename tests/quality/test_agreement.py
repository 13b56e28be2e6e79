import pytest

from querist.quality.labels.agreement import agreement


def test_alpha_of_krippendorffs_example_with_missing_votes():
    coders = {"A": "123321412...", "B": "1233224125.3", "C": ".3332342251.", "D": "12332441251."}
    votes = {
        row: {name: (int(marks[row]),) for name, marks in coders.items() if marks[row] != "."}
        for row in range(12)
    }
    found = agreement(votes)
    assert found.documents == 11
    assert found.alpha == pytest.approx(0.743, abs=5e-4)


def test_each_annotator_is_compared_with_the_others():
    found = agreement({0: {"ann": (0, 1), "bob": (1, 0), "cy": (0,)}, 1: {"dee": ()}})
    shares = {name: each.agreement for name, each in found.annotators.items()}
    assert shares == {"ann": 0.5, "bob": 0.5, "cy": 0, "dee": None}
    assert found.observed == pytest.approx(1 / 3)


def test_undefined_figures_are_none():
    assert agreement({}).observed is None
    unanimous = agreement({0: {"ann": (0,), "bob": (0,)}})
    assert (unanimous.observed, unanimous.alpha) == (1, None)
