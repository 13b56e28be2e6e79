import numpy as np
import pytest

from quality.world import World, overconfident
from querist.quality.review import to_review


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("learner", [None, overconfident()])
def test_wrong_labels_come_first_with_the_right_suggestion(learner, multi_label):
    world = World(noise=0.15, learner=learner, multi_label=multi_label)
    right = world.truth.copy()
    wrong = np.flatnonzero(right.sum(axis=1) == 1)[:50:10]
    world.truth[wrong] = np.roll(right[wrong], 1, axis=1)
    world.log(range(200))
    doubts = to_review(world.state, world.seq, 20)
    assert {each.row for each in doubts[:5]} == set(wrong)
    for each in doubts[:5]:
        assert each.label == (world.truth[each.row].argmax(),)
        assert each.suggestion == (right[each.row].argmax(),)
    levels = [each.doubt for each in doubts]
    assert levels == sorted(levels, reverse=True)
    assert 1 >= levels[4] > 0.5 > levels[-1] >= 0


def test_nothing_is_doubted_without_other_labels():
    world = World().label(3, batch=1)
    assert [len(to_review(world.state, seq, 20)) for seq in range(4)] == [0, 0, 2, 3]
