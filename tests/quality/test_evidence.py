"""Which labels count as evidence, and the figures for sources and classes."""

import numpy as np
import pytest

from quality.world import World
from querist.learners.model import decide
from querist.quality.evidence.heldout import unseen
from synthetic import study_of, topic_texts


def within(value, interval):
    return interval.low <= value <= interval.high


def test_imported_labels_are_no_evidence_until_audited():
    world = World(size=1500, noise=0.1)
    world.log(range(1500), "import", annotator="import", truth=world.mistaken())
    quality = world.quality()
    assert quality.accuracy is None
    assert [(each.name, each.labels, each.accuracy) for each in quality.sources] == [("import", 1500, None)]
    assert not quality.stop.advised

    quality = world.label(100, batch=50).quality()
    assert quality.audits == quality.sources[0].checked == 100
    assert within(world.accuracy(*world.test), quality.accuracy)
    assert quality.accuracy.estimate == pytest.approx(0.8, abs=0.08)
    assert within(1 - world.truth[:, 2].mean(), quality.sources[0].accuracy)
    assert quality.sources[0].accuracy.high < 0.9
    assert quality.classes[2].intervals.recall.high < 0.3
    assert "imports" in [each.kind for each in quality.stop.missing]


@pytest.mark.parametrize("count", [540, 600])
def test_verified_labels_are_evidence_as_far_as_they_reach(count):
    world = World()
    world.log(range(count), "verified", annotator="import")
    quality = world.quality()
    assert not quality.sources
    assert quality.accuracy.estimate == pytest.approx(world.accuracy(*world.test), abs=0.05)
    assert quality.accuracy.high - quality.accuracy.low == pytest.approx(1.07 - count / 600, abs=0.02)


def test_labelling_most_of_the_easy_documents_does_not_flatter_the_model():
    world = World(size=1000, audit_share=0).label(100)
    said = decide(world.state.fit.proba(world.state.table.whole), False)
    world.log(np.flatnonzero((said == world.truth).all(axis=1)))
    assert within(world.accuracy(*world.test), world.quality().accuracy)


def test_a_source_is_judged_on_audits_and_not_on_the_labels_that_people_corrected():
    world = World(size=2000, audit_share=1)
    world.log(range(1000), "weak", annotator="rule", truth=world.mistaken())
    world.log(np.flatnonzero(world.truth[:1000, 2]))
    [rule] = world.label(200, batch=100).quality().sources
    assert (rule.name, rule.weak, rule.labels) == ("rule", True, 1000)
    assert within(1 - world.truth[:1000, 2].mean(), rule.accuracy)
    assert rule.accuracy.low > 0.65


@pytest.mark.parametrize("multi_label", [False, True])
def test_class_intervals_cover_the_truth_and_agree_with_the_labels(multi_label):
    covered = []
    for seed in range(8):
        world = World(1000, 0.3, shares=(0.6, 0.37, 0.03), seed=seed, multi_label=multi_label)
        world.log(np.flatnonzero(world.truth[:, 2])[:-3])
        said, truth = decide(world.label(200, 100).state.fit.proba(world.test[0]), multi_label), world.test[1]
        hits = (said & truth).sum(axis=0)
        truths = zip(hits / said.sum(axis=0), hits / truth.sum(axis=0), world.truth.mean(axis=0), strict=True)
        for each, values in zip(world.quality().classes, truths, strict=True):
            assert each.labels / 1000 <= each.intervals.prevalence.low
            for (name, interval), value in zip(each.intervals, values, strict=True):
                assert 0 <= interval.low <= getattr(each, name) <= interval.high <= 1
                covered.append(within(value, interval))
    assert np.mean(covered) >= 0.93


def test_confused_pairs_of_people_and_of_the_model():
    world = World(noise=0.05)
    first, third = np.flatnonzero(world.truth[:, 0]), np.flatnonzero(world.truth[:, 2])
    world.log(range(300))
    world.log(first[:2], annotator="bob", truth=np.roll(world.truth, 1, axis=1))
    world.log(third[:5], truth=world.mistaken())
    found = [(each.classes, each.people, each.model) for each in world.quality().confusions]
    assert found == [(("a", "c"), 0, 5), (("a", "b"), 2, 2)]


@pytest.mark.parametrize("learner", ["naive-bayes", "knn"])
def test_a_rows_unseen_scores_do_not_depend_on_the_rows_that_are_asked_with_it(learner):
    state, rows = study_of(*topic_texts(60), labelled=40, learner=learner), np.arange(60)
    together = unseen(state, state.fit, rows)
    assert np.allclose(unseen(state, state.fit, rows[::-3]), together[::-3], atol=1e-4)
    seen = state.table.apply(state.fit.model.scores, rows)
    assert np.allclose(together[40:], seen[40:]) and not np.allclose(together[:40], seen[:40])
