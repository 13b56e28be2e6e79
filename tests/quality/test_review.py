import numpy as np
import pytest

from quality.world import World, overconfident
from querist.quality.labels.review import review_page
from querist.sessions.label_log import REVIEW


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("learner", [None, overconfident()])
def test_wrong_labels_come_first_with_the_right_suggestion(learner, multi_label):
    world = World(noise=0.15, learner=learner, multi_label=multi_label)
    right = world.truth.copy()
    wrong = np.flatnonzero(right.sum(axis=1) == 1)[:50:10]
    world.truth[wrong] = np.roll(right[wrong], 1, axis=1)
    world.log(range(200))
    doubts = review_page(world.state, 20).doubts
    assert {each.row for each in doubts[:5]} == set(wrong)
    for each in doubts[:5]:
        assert each.label == (world.truth[each.row].argmax(),)
        assert each.suggestion == (right[each.row].argmax(),)
    levels = [each.doubt for each in doubts]
    assert levels == sorted(levels, reverse=True)
    assert 1 >= levels[4] > 0.5 > levels[-1] >= 0


def test_nothing_is_doubted_without_other_labels():
    assert [len(review_page(World().label(n, batch=1).state, 20).doubts) for n in range(4)] == [0, 0, 2, 3]


def listed(world):
    page = review_page(world.state, 600)
    return {each.row: each.reason for each in page.doubts[: page.total]}


def test_a_reviewer_may_confirm_a_label_but_only_a_decision_settles_a_disagreement():
    world = World(noise=0.05)
    wrong = np.roll(world.truth, 1, axis=1)
    world.log(range(5, 200))
    world.log(range(5), truth=wrong)
    assert listed(world) == dict.fromkeys(range(5), "doubted")
    world.log([0], reasons=[REVIEW], truth=wrong)
    world.log([1], reasons=[REVIEW], annotator="lead")
    world.log([2], "final", annotator="lead", truth=wrong)
    world.log([2], annotator="bob")
    world.log([3], annotator="bob", truth=wrong)
    world.log([3], reasons=[REVIEW], annotator="lead")  # outvoted
    assert listed(world) == {1: "tie", 3: "disagreement", 4: "doubted"}
    world.log([2], "retract-final", annotator="lead")
    assert listed(world)[2] == "tie"


def test_pages_hold_every_disagreement_once_with_its_votes():
    world = World(noise=0.05)
    world.log(range(200))
    world.log(range(25), annotator="bob", truth=np.roll(world.truth, 1, axis=1))
    world.log(range(10), annotator="cy")
    pages = [review_page(world.state, 10, offset) for offset in (0, 10, 20)]
    doubts = [each for page in pages for each in page.doubts][:25]
    assert [each.row for each in doubts] == [*range(10, 25), *range(10)]
    assert [each.reason for each in doubts] == ["tie"] * 15 + ["disagreement"] * 10
    assert {(page.total, page.disagreements) for page in pages} == {(25, 25)}
    right = world.truth[9].argmax()
    assert doubts[-1].votes == {"ann": (right,), "bob": ((right + 1) % 3,), "cy": (right,)}
