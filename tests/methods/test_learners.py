import numpy as np
import pytest
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

from querist.engine.registry import LEARNERS
from querist.features.arrays import pack, unpack
from querist.lab.session import rounds
from querist.learners.model import decide
from synthetic import study_of, topic_texts

every_learner = pytest.mark.parametrize("learner", [name for name in LEARNERS if name != "auto"])


@every_learner
@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("labelled", [0, 1, 2, 30])
def test_any_labels_give_probabilities_that_survive_storage(learner, multi_label, labelled):
    state = study_of(*topic_texts(40, 4, multi_label), labelled, learner=learner, multi_label=multi_label)
    model, features = state.fit.model, state.table.whole
    proba = state.fit.proba(features)
    assert proba.shape == (40, 4)
    assert ((proba >= 0) & (proba <= 1)).all()
    assert multi_label or proba.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert state.fit.proba(features[:0]).shape == (0, 4)
    loaded = state.recipe.learner.load(unpack(pack(model.arrays())))
    assert np.array_equal(loaded.probabilities(loaded.scores(features)), proba)


@every_learner
@pytest.mark.parametrize(("classes", "multi_label"), [(2, False), (4, False), (3, True), (1, True)])
def test_it_learns(learner, classes, multi_label):
    texts, targets = topic_texts(200, classes, multi_label, signal=0.6)
    state = study_of(texts, targets, 120, learner=learner, multi_label=multi_label)
    predicted = decide(state.fit.proba(state.table.whole[120:]), multi_label)
    assert (predicted == targets[120:]).mean() > 0.85


@every_learner
@pytest.mark.parametrize("labelled", [1, 2])
def test_a_class_without_labels_is_never_predicted(learner, labelled):
    state = study_of(*topic_texts(60, 4), labelled, learner=learner)
    assert state.fit.proba(state.table.whole).argmax(axis=1).max() < labelled


@pytest.mark.parametrize("dense_weights", [0, 2**22])
def test_naive_bayes_equals_scikit_learn(dense_weights, monkeypatch):
    monkeypatch.setattr("querist.learners.term_counts.DENSE_WEIGHTS", dense_weights)
    monkeypatch.setattr("querist.learners.term_counts.BLOCK", 100)
    texts, targets = topic_texts()
    state = study_of(texts, targets, 20, learner={"name": "naive-bayes", "smoothing": 0.5})
    rows, prior = state.table.whole.sparse, (targets[:20].sum(axis=0) + 1) / 23
    reference = MultinomialNB(alpha=0.5, class_prior=prior).fit(rows[:20], targets[:20].argmax(axis=1))
    assert state.fit.proba(state.table.whole) == pytest.approx(reference.predict_proba(rows), abs=1e-4)


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
@pytest.mark.parametrize("features", ["dfg", "pca"])
def test_knn_equals_scikit_learn_but_for_its_prior(metric, features, monkeypatch):
    monkeypatch.setattr("querist.features.distance.BLOCK", 1_000)
    texts, targets = topic_texts()
    features = {"name": "dfg", "share": 0.8} if features == "dfg" else features
    state = study_of(texts, targets, 30, learner={"name": "knn", "metric": metric}, features=features)
    whole = state.table.whole
    rows = np.hstack([whole.dense, whole.sparse.toarray()])
    reference = KNeighborsClassifier(3, weights="distance", metric=metric).fit(
        rows[:30], targets[:30].argmax(axis=1)
    )
    assert state.fit.proba(whole) == pytest.approx(reference.predict_proba(rows), abs=0.015)


def test_a_labelled_document_without_terms_is_nobodys_neighbour():
    texts, targets = topic_texts()
    knn = {"learner": {"name": "knn", "metric": "euclidean"}, "features": "terms"}
    state = study_of(["the", *texts[1:]], targets, 10, **knn)
    opposite = study_of(["the", *texts[1:]], np.vstack([np.roll(targets[0], 1), targets[1:]]), 10, **knn)
    assert np.array_equal(state.fit.proba(state.table.whole), opposite.fit.proba(state.table.whole))


def test_the_scores_of_the_svm_are_decision_values():
    texts, targets = topic_texts(classes=2)
    state = study_of(texts, targets, 40, learner="svm")
    rows = state.table.whole.sparse
    decisions = LinearSVC(loss="hinge").fit(rows[:40], targets[:40, 1]).decision_function(rows)
    assert state.fit.model.scores(state.table.whole) == pytest.approx(np.c_[-decisions, decisions], abs=0.03)


@pytest.mark.parametrize("features", ["dfg", "pca"])
def test_knn_that_extends_its_last_search_equals_one_that_starts_anew(features):
    texts, targets = topic_texts()
    state = study_of(texts, targets, learner="knn", features=features, strategy="uncertainty")
    whole = state.table.whole
    for _ in rounds(state, targets, 30, 2):
        for fit in (state.fit, state.history.at(2), state.fit):
            assert np.array_equal(fit.model.scores(whole), fit.model.scores(whole[:]))
