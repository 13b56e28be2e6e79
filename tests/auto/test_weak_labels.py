"""Learning from weak labels, on generated texts."""

from unittest.mock import patch

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from querist.engine.round import run_round
from querist.features.arrays import pack, unpack
from querist.features.table import FeatureTable
from querist.features.transform import Inputs
from querist.lab.session import answer
from querist.learners.model import decide
from querist.learners.weak_source import Source
from querist.learners.weak_trust import USUAL_KAPPA
from querist.sessions.history import History
from querist.sessions.label_log import Event
from synthetic import restarted, study_of, topic_texts

SIZE, SEEN = 900, 600  # the rest have no label of any kind


def session(classes=3, multi_label=False, **settings):
    texts, targets = topic_texts(SIZE, classes, multi_label)
    return study_of(texts, targets, multi_label=multi_label, **settings), targets


def give(state, source, targets, rows=range(SEEN), kind="weak"):
    step = len(state.label_log)
    state.label_log.extend(
        Event(step, int(row), source, kind, tuple(np.flatnonzero(targets[row]).tolist())) for row in rows
    )


def shuffled(targets, share):
    """That share of the rows gets the label of a random row."""
    rng = np.random.default_rng(0)
    return np.where(rng.random((SIZE, 1)) < share, rng.permutation(targets), targets)


def accuracy(state, targets):
    proba = state.fit.proba(state.table.take(np.arange(SEEN, SIZE)))
    return (decide(proba, state.settings.multi_label) == targets[SEEN:]).all(axis=1).mean()


@pytest.mark.parametrize(
    "settings", [{}, {"multi_label": True}, {"learner": "svm"}, {"strategy": "ers-us"}], ids=str
)
def test_a_noisy_source_helps_on_unseen_text_also_in_stored_models(settings):
    state, targets = session(**settings)
    answer(state, targets, np.arange(12))
    before = accuracy(state, targets)
    give(state, "model", shuffled(targets, 0.3))
    assert accuracy(state, targets) > before + 0.1
    assert len(run_round(state, 5).rows) == 5

    fit, learner, features = state.fit, state.recipe.learner, state.table.whole
    for copy in (
        learner.load(unpack(pack(fit.model.arrays()))),
        learner.expand(unpack(pack(fit.model.compact())), fit.training),
        restarted(state).fit.model,
    ):
        assert copy.probabilities(copy.scores(features)) == pytest.approx(fit.proba(features), abs=0.02)


def test_rules_that_each_give_one_class_train_a_model_alone():
    state, targets = session()
    assert not state.fit.trained
    for label in range(3):
        give(state, f"rule {label}", targets, np.flatnonzero(targets[:SEEN, label])[::2])
    assert state.fit.trained
    assert accuracy(state, targets) > 0.8
    assert len(run_round(state, SIZE).rows) == SIZE


@pytest.mark.parametrize("source", ["random", "constant", "swapped"])
def test_people_outweigh_a_bad_source(source):
    state, targets = session()
    answer(state, targets, np.arange(90))
    before = accuracy(state, targets)
    bad = {"random": shuffled(targets, 1), "constant": targets[[0] * SIZE], "swapped": targets[:, [1, 0, 2]]}
    give(state, "bad", bad[source])
    give(state, "tiny", targets, [100])
    assert accuracy(state, targets) > before - 0.02


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("noise", [0, 0.6, 1])
def test_a_sources_kappa_is_learnt_from_peoples_labels(noise, multi_label):
    state, targets = session(multi_label=multi_label)
    said = shuffled(targets, noise)
    give(state, "model", said)
    assert state.fit.model.agreements[0].kappa == pytest.approx(USUAL_KAPPA, abs=1e-3)
    answer(state, targets, np.arange(200))
    plain = cohen_kappa_score(
        *(each[:200].ravel() if multi_label else each[:200].argmax(axis=1) for each in (said, targets))
    )
    assert state.fit.model.agreements[0].kappa == pytest.approx(max(plain, 0), abs=0.03)


def test_held_out_predictions_do_not_see_the_weak_label_of_their_own_document():
    state, _ = session()
    noise = np.eye(3, dtype=bool)[np.random.default_rng(0).integers(3, size=SIZE)]  # which no text predicts
    give(state, "oracle", noise)
    answer(state, noise, np.arange(300))
    assert (decide(state.fit.model.held_out(), False) == noise[:300]).all(axis=1).mean() < 0.45


def test_trust_comes_from_people_and_not_from_unverified_imports():
    state, targets = session()
    swapped = targets[:, [1, 0, 2]]
    give(state, "model", swapped)
    give(state, "import", swapped, range(200), kind="import")
    answer(state, targets, np.arange(200, 290))
    assert state.fit.model.trusts[0].confusion[0].argmax(axis=1).tolist() == [1, 0, 2]


def test_a_source_is_fitted_again_only_after_enough_changes_and_goes_when_retracted():
    state, targets = session()
    with patch.object(Source, "fit", wraps=Source.fit) as fit:
        give(state, "model", targets, range(400))
        for row in range(400, 430):
            give(state, "model", targets, [row])
            answer(state, targets, np.array([row]))
            assert state.fit.trained
        assert [len(call.args[0]) for call in fit.call_args_list] == [400, 420]
    give(state, "model", targets, range(430), kind="retract-weak")
    assert not state.fit.training.sources


def test_a_source_is_fitted_again_as_its_features_arrive():
    state, targets = session()
    give(state, "model", targets)
    table, learnt = FeatureTable(state.table.whole[:0]), []
    history = History(state.label_log, table, state.recipe.learner, None, 0)
    for end in 0, 300, 310, 590, 600:
        table.add(np.arange(end), state.table.take(np.arange(end)))
        learnt += [len(each.rows) for each in history.at(SEEN).training.sources]
    assert learnt == [300, 300, 590, 600]


@pytest.mark.parametrize("classes", [1, 2])
def test_weak_labels_work_on_dense_vectors_and_empty_ones(classes):
    targets = np.arange(SIZE)[:, None] % classes == np.arange(classes)
    vectors = (targets * 1e6 * (np.arange(SIZE) >= 2)[:, None]).tolist()
    state = study_of(
        Inputs([""] * SIZE, vectors=vectors), targets, features="vectors", multi_label=classes == 1
    )
    give(state, "model", targets)
    give(state, "blind", targets, range(2))
    answer(state, targets, np.arange(4))
    assert accuracy(state, targets) == 1
    assert np.isfinite(state.fit.model.held_out()).all()
