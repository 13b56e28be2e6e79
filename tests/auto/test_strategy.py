import numpy as np
import pytest

from querist.engine.methods import resolve
from querist.engine.round import run_round
from querist.engine.state import RoundState
from querist.features.matrix import Features
from querist.features.table import FeatureTable
from querist.features.transform import Inputs
from querist.lab.session import answer, rounds
from querist.sessions.label_log import Event
from querist.sessions.settings import SessionSettings
from querist.strategies import auto
from querist.strategies.greedy import NOISE, informing
from querist.strategies.window import shuffled
from synthetic import restarted, study_of, table_of, topic_texts


def study_on(table, targets, names=None, labelled=0):
    settings = SessionSettings(classes=[f"c{c}" for c in range(targets.shape[1])], audit_share=0)
    state = RoundState.begin(settings, resolve(settings), table, names, len(targets))
    answer(state, targets, np.arange(labelled))
    return state


def test_greedy_picks_equal_recomputing_the_variance():
    rng = np.random.default_rng(0)
    candidates, known, doubts = rng.standard_normal((30, 8)), rng.standard_normal((5, 8)), rng.random(30)

    def variance(seen):
        covariance = np.linalg.inv(seen.T @ seen / NOISE + np.eye(8))
        return doubts @ np.einsum("nd,de,ne->n", candidates, covariance, candidates)

    picked = []
    for pick in informing(candidates, doubts, known):
        seen = np.vstack([known, candidates[picked]])
        gains = doubts * [variance(seen) - variance(np.vstack([seen, each])) for each in candidates]
        gains[picked] = -1
        assert pick == gains.argmax()
        picked.append(pick)
    assert len(picked) == 30


def test_a_batch_spreads_over_the_doubtful_groups_where_plain_margin_takes_one():
    """Two classes have labels. Six groups lie between them, each a little further off than the last."""
    rng, groups = np.random.default_rng(0), np.arange(800) % 8
    points = np.eye(40)[groups] + 0.1 * rng.standard_normal((800, 40)) * (np.arange(40) >= 8)
    points[:, 0] += 0.03 * np.maximum(groups - 2, 0)
    points[groups < 2, 8:] = 0
    targets = np.column_stack([groups == 0, groups != 0])
    state = study_on(table_of(Features.of(points, exact=True)), targets)
    answer(state, targets, np.flatnonzero(groups < 2)[:20])
    margins = np.abs(np.diff(state.fit.model.scores(state.table.whole)))[:, 0]
    assert set(groups[np.argsort(margins)[:50]]) == {2}
    assert len(set(groups[run_round(state, 5).rows])) >= 3


def test_the_first_batch_covers_every_cluster(clusters):
    table, targets, _ = clusters(classes=8, noise=0.7)
    ranking = run_round(study_on(table, targets), 8)
    assert targets[ranking.rows].any(axis=0).all()
    assert set(ranking.reasons) == {"coverage"}


@pytest.mark.parametrize("labelled", [0, 30])
def test_every_document_is_ranked_and_asking_for_more_keeps_the_front(clusters, labelled, monkeypatch):
    monkeypatch.setattr(auto, "WINDOW", 100)
    table, targets, names = clusters(1000)
    state = study_on(table, targets, names, labelled)
    everything = run_round(state, 10_000).rows
    assert sorted(everything) == list(range(labelled, 1000))
    for count in 1, 64, 101, 900:
        np.testing.assert_array_equal(run_round(state, count).rows, everything[:count])


@pytest.mark.parametrize("size", [9_000, 10_000, 46_368, 1_000_000])
def test_a_window_is_fair_to_sorted_and_alternating_pools(size):
    window = shuffled(np.arange(size), 7, 0, auto.WINDOW)
    for classes in window % 10, window * 10 // size:
        assert np.bincount(classes) == pytest.approx([auto.WINDOW / 10] * 10, rel=0.2)


@pytest.mark.parametrize("features", ["auto", "terms"])
@pytest.mark.parametrize("labelled", [0, 12])
def test_copies_and_near_copies_go_last(features, labelled):
    originals, targets = topic_texts(60)
    originals = [f"{text} {more}" for text, more in zip(originals, topic_texts(60, seed=1)[0], strict=True)]
    texts = [*originals, *originals, *(f"{text} w1" for text in originals)]
    state = study_of(texts, np.tile(targets, (3, 1)), labelled, features=features, audit_share=0)
    state.label_log.extend([Event(len(state.label_log), 20, "ann", "skip")])
    rows = run_round(state, 1000, {21: "coverage"}).rows
    assert sorted(rows[1 : 59 - labelled] % 60) == sorted(set(range(labelled, 60)) - {20, 21})
    assert len(rows) == 179 - labelled


def test_close_points_in_few_dimensions_are_not_copies():
    points = np.random.default_rng(0).uniform(-1, 1, (3000, 2))
    table, targets = (
        FeatureTable(Features.of(points[:0], exact=True)),
        np.eye(2, dtype=bool)[1 * (points[:, 0] > 0)],
    )
    table.add(np.arange(3000), Features.of(points, exact=True))
    rows = run_round(study_on(table, targets, labelled=200), 20).rows
    assert np.abs(points[rows, 0]).max() < 0.25


@pytest.mark.parametrize("name", ["apt", "misleading", "missing"])
def test_a_rare_class_is_found(clusters, name):
    noise = 2 if name == "apt" else 1
    table, targets, names = clusters(classes=2, noise=noise, labels=1 * (np.arange(4000) % 100 == 50))
    names = {"apt": names, "misleading": names[np.array([1, 0])], "missing": None}[name]
    asked = np.concatenate(list(rounds(study_on(table, targets, names), targets, 100, 5)))
    assert targets[asked, 1].sum() >= 20


@pytest.mark.parametrize(
    "options",
    [
        {"features": "auto"},
        {"features": "auto", "multi_label": True},
        {"features": "terms"},
        {"features": "pca"},
        {"features": "vectors"},
        {"features": "terms", "learner": "naive-bayes"},
        {"features": "auto", "learner": "svm"},
    ],
    ids=str,
)
def test_sessions_learn_and_a_cold_worker_asks_the_same(options):
    texts, targets = topic_texts(300, multi_label="multi_label" in options, signal=0.5)
    vectors = 1e6 * (targets + 0.3 * np.random.default_rng(0).standard_normal(targets.shape))
    state = study_of(Inputs(texts, {}, vectors.tolist()), targets, **options)
    assert len(list(rounds(state, targets, 60, 5))) == 12
    assert ((state.fit.proba(state.table.whole) > 0.5) == targets).mean() > 0.9
    np.testing.assert_array_equal(run_round(restarted(state), 5).rows, run_round(state, 5).rows)


@pytest.mark.parametrize("texts", [[""], ["a", "b"], ["", "", ""], ["the same"] * 30])
def test_degenerate_pools_are_labelled_to_the_end(texts):
    targets = np.arange(len(texts))[:, None] % 2 == np.arange(3)
    state = study_of(texts, targets, features="auto")
    assert sorted(np.concatenate(list(rounds(state, targets, 100, 2)))) == list(range(len(texts)))
    assert np.isfinite(state.fit.proba(state.table.whole)).all()
