"""Each strategy against its definition, computed plainly."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import entr, rel_entr
from sklearn.naive_bayes import MultinomialNB

from querist.engine.round import run_round
from querist.engine.state import RoundState
from querist.features.arrays import NO_IDS, generator
from querist.features.table import FeatureTable
from querist.features.transform import Inputs
from querist.lab.session import answer, rounds
from querist.learners.bayes import bootstrap
from querist.strategies.classic import entropy, uncertainty
from querist.strategies.ers_bayes import expected_errors
from querist.strategies.evidence import evidence
from querist.strategies.measures import divergences
from querist.strategies.past import summed_margins
from querist.strategies.pool import Pool
from synthetic import restarted, study_of, topic_texts


def pool_of(state):
    ids = np.setdiff1d(state.table.rows, state.fit.training.rows)
    return Pool(ids, ids, NO_IDS, state.fit, state.history)


def refitted_errors(rows, labels, draws, documents, candidates, loss):
    classes = np.unique(labels)

    def committee(rows, labels, draws, documents):
        proba = 0
        for weights in draws:
            prior = np.bincount(labels, weights)[classes] + 1
            model = MultinomialNB(class_prior=prior / prior.sum()).fit(rows, labels, weights)
            proba += model.predict_proba(documents) / len(draws)
        return proba

    def error(candidate, label):
        more = np.vstack([rows, candidate]), np.append(labels, label), np.c_[draws, np.ones(len(draws))]
        proba = committee(*more, documents)
        return entr(proba).sum(axis=1).mean() if loss == "log" else 1 - proba.max(axis=1).mean()

    errors = [[error(candidate, label) for label in classes] for candidate in candidates]
    return (errors * committee(rows, labels, draws, candidates)).sum(axis=1)


@pytest.mark.parametrize(
    ("classes", "labelled", "members", "loss", "length"),
    [
        (2, 9, 3, "log", None),
        (2, 3, 4, "log", 3_000),  # saturated, and members that miss a class
        (2, 9, 1, "zero-one", None),
        (4, 12, 3, "log", None),
        (4, 12, 2, "zero-one", 3_000),
        (5, 3, 2, "log", None),  # classes without labels
    ],
)
def test_incremental_ers_equals_refitting(classes, labelled, members, loss, length, monkeypatch):
    monkeypatch.setattr("querist.strategies.ers_bayes.BLOCK", 400)
    texts, targets = topic_texts(50, classes, seed=classes)
    texts[labelled + 1] = ""
    learner = {"name": "bagged-naive-bayes", "members": members} if members > 1 else "naive-bayes"
    state = study_of(texts, targets, labelled, learner=learner, features={"name": "terms", "length": length})
    pool = pool_of(state)
    pool = pool.only(pool.ids[:7])
    rows = state.table.whole.sparse.toarray().astype(np.float64)
    draws = (
        bootstrap(labelled, members, generator(0, "learn", labelled))
        if members > 1
        else np.ones((1, labelled))
    )
    known = rows[:labelled], targets[:labelled].argmax(axis=1)
    expected = refitted_errors(*known, draws, rows[labelled:], rows[pool.ids], loss)
    assert np.ptp(expected) > 1e-3
    assert expected_errors(pool, pool.unlabelled, loss, classes) == pytest.approx(expected, abs=2e-5)


def test_multi_label_ers_sums_each_class_against_the_rest():
    texts, targets = topic_texts(40, multi_label=True)
    state = study_of(texts, targets, 12, learner="naive-bayes", multi_label=True)
    pool, rows = pool_of(state).only(np.arange(12, 16)), state.table.whole.sparse.toarray()
    expected = sum(
        refitted_errors(rows[:12], has.astype(int), np.ones((1, 12)), rows[12:], rows[12:16], "log")
        for has in targets[:12].T
    )
    assert expected_errors(pool, pool.unlabelled, "log", 2) == pytest.approx(expected, abs=2e-5)


def test_ers_us_asks_for_the_least_error_among_the_most_uncertain():
    state = study_of(*topic_texts(), 9, strategy={"name": "ers-us", "subset": 10}, learner="naive-bayes")
    pool = pool_of(state)
    uncertain = uncertainty(pool, 15, None)
    errors = expected_errors(pool.only(uncertain[:10]), pool.unlabelled, "log", 3)
    assert run_round(state, 15).rows.tolist() == [*uncertain[np.argsort(errors)], *uncertain[10:]]


def test_table_5_1_of_the_thesis():
    positive = np.array(
        [[0.61, 0.74, 0.80, 0.81, 0.49], [0.59, 0.56, 0.45, 0.49, 0.70], [0.32, 0.21, 0.22, 0.81, 0.11]]
    )
    history = np.stack([positive.T, 1 - positive.T], axis=2)
    assert summed_margins(history[-1:], False).argsort().tolist() == [0, 1, 2]
    assert summed_margins(history[-3:], False).argsort().tolist() == [1, 0, 2]


def test_divergence_is_the_mean_kl_to_the_mean():
    committee = np.random.default_rng(0).dirichlet(np.ones(4), (5, 9))
    expected = rel_entr(committee, committee.mean(axis=0)).sum(axis=2).mean(axis=0)
    assert divergences(committee, False) == pytest.approx(expected)


@pytest.mark.parametrize(("name", "cost"), [("hus", summed_margins), ("hkld", lambda *a: -divergences(*a))])
def test_the_history_is_the_last_predictions_once_the_delay_is_over(name, cost):
    texts, targets = topic_texts()
    state = study_of(
        texts, targets, 6, strategy={"name": name, "depth": 3, "delay": 4}, learner="naive-bayes"
    )
    recorded = []
    for round_number in range(1, 8):
        pool = pool_of(state)
        recorded.append(state.fit.proba(state.table.whole))
        by_history = pool.ids[np.argsort(cost(np.array(recorded[-3:])[:, pool.ids], False))[:5]]
        asked = run_round(state, 5).rows
        assert asked.tolist() == (uncertainty(pool, 5, None) if round_number <= 4 else by_history).tolist()
        answer(state, targets, asked[:1])


def fixed_pool(scores, multi_label=False):
    scores = np.array(scores, np.float32)
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    proba = 1 / (1 + np.exp(-scores)) if multi_label else odds / odds.sum(axis=1, keepdims=True)
    fit = SimpleNamespace(training=SimpleNamespace(multi_label=multi_label))
    return SimpleNamespace(ids=np.arange(len(scores)), scores=scores, proba=proba, fit=fit)


def test_margin_and_entropy_differ_as_defined():
    pool = fixed_pool(np.log([[0.5, 0.49, 0.01], [0.4, 0.3, 0.3], [0.9, 0.05, 0.05]]))
    assert uncertainty(pool, 3, None).tolist() == [0, 1, 2]
    assert entropy(pool, 3, None).tolist() == [1, 0, 2]
    assert uncertainty(fixed_pool([[3, -3], [9, 0.1], [1, 1]], True), 3, None).tolist() == [1, 2, 0]


@pytest.mark.parametrize("strategy", [uncertainty, entropy])
def test_saturated_probabilities_are_ordered_by_log_odds(strategy):
    assert strategy(fixed_pool([[0, 900], [300, 0], [0, 500]]), 3, None).tolist() == [1, 2, 0]


def on_vectors(vectors, targets, labelled, weighting="raw", **settings):
    inputs = Inputs([""] * len(vectors), {}, np.array(vectors, float).tolist())
    return study_of(
        inputs, targets, labelled, features={"name": "vectors", "weighting": weighting}, **settings
    )


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_furthest_first_is_the_greedy_traversal(metric):
    points = np.random.default_rng(0).normal(size=(60, 3))
    strategy = {"name": "furthest-first", "metric": metric}
    state = on_vectors(points, topic_texts(60)[1], 2, strategy=strategy, learner="knn")
    taken = [0, 1, 7]
    for _ in range(10):
        taken.append(int(cdist(points, points[taken], metric).min(axis=1).argmax()))
    assert run_round(state, 10, {7: "furthest-first"}).rows.tolist() == taken[2:]


@pytest.mark.parametrize("strategy", ["furthest-first", "density"])
def test_a_warm_cache_survives_new_documents_and_retractions(strategy):
    texts, targets = topic_texts()
    whole = study_of(texts, targets, strategy=strategy, learner="knn")
    table = FeatureTable(whole.table.whole[:0])
    state = RoundState.begin(whole.settings, whole.recipe, table, None, 120)
    for rows in (np.r_[0:30, 90:100], np.arange(120)):
        table.add(rows, whole.table.take(rows))
        list(rounds(state, targets, len(state.label_log) + 6, 3))
        assert run_round(state, 20).rows.tolist() == run_round(restarted(state), 20).rows.tolist()
    state.label_log.extend([state.label_log.events[0]._replace(step=12, kind="retract")])
    assert run_round(state, 20).rows.tolist() == run_round(restarted(state), 20).rows.tolist()


def test_density_passes_over_an_uncertain_outlier():
    points = [[1, 0, 0], [0, 1, 0], [0, 0, 1], *[[1, 0.9, 0]] * 5]
    targets = topic_texts(8, 2)[1]
    first = [
        run_round(on_vectors(points, targets, 2, strategy=s, learner="knn"), 1).rows[0]
        for s in ("uncertainty", "density")
    ]
    assert first == [2, 3]


def test_the_committee_asks_where_its_members_disagree():
    counts = [[9, 0, 0, 0], [0, 9, 0, 0]] * 8 + [
        [0, 0, 9, 0],
        [0, 0, 0, 9],
        [20, 0, 0, 0],
        [0, 0, 0, 0],
        [0, 0, 9, 9],
    ]
    state = on_vectors(counts, topic_texts(21, 2)[1], 18, "counts", strategy="committee")
    assert run_round(state, 3).rows.tolist() == [20, 19, 18]


def test_evidence_sums_the_log_ratios_for_the_top_two_classes():
    texts, targets = topic_texts()
    state = study_of(texts, targets, 12, learner="naive-bayes")
    pool, rows = pool_of(state), state.table.whole.sparse.toarray()
    model = MultinomialNB().fit(rows[:12], targets[:12].argmax(axis=1))
    second, first = model.predict_log_proba(rows[12:]).argsort(axis=1)[:, -2:].T
    ratios = rows[12:] * (model.feature_log_prob_[first] - model.feature_log_prob_[second])
    assert evidence(pool) == pytest.approx(np.abs(ratios).sum(axis=1), rel=1e-4)


@pytest.mark.parametrize(
    ("strategy", "order"),
    [
        ("conflicting-evidence", [3, 4, 5, 2]),
        ("insufficient-evidence", [2, 5, 4, 3]),
        ({"name": "effective-features", "min_share": 0}, [5, 4, 3, 2]),
        ({"name": "effective-features", "min_share": 0.5}, [3, 4, 5, 2]),
    ],
)
def test_sasakis_methods(strategy, order):
    counts = [[5, 0, 0], [0, 5, 0], [1, 1, 0], [9, 9, 0], [6, 0, 1], [2, 1, 1]]
    state = on_vectors(counts, topic_texts(6, 2)[1], 2, "counts", strategy=strategy)
    assert run_round(state, 4).rows.tolist() == order
