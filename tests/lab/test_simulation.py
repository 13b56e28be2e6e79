import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.metrics import f1_score, mutual_info_score

from querist.errors import Invalid
from querist.features.transform import Inputs
from querist.lab import selections
from querist.lab.corpus import Corpus
from querist.lab.protocol import Protocol, plan_trials, starting_rows
from querist.lab.session import answer, asked_rows
from querist.lab.simulation import simulate
from querist.sessions.documents import Document
from querist.sessions.settings import SessionSettings
from synthetic import study_of, topic_documents, topic_texts

DOCUMENTS = topic_documents()
SPLIT = [*DOCUMENTS[:90], *(each.model_copy(update={"role": "test"}) for each in DOCUMENTS[90:])]


def quick(documents=DOCUMENTS, strategies=("uncertainty",), **options):
    defaults = {"learner": "naive-bayes", "budget": 20, "trials": 2, "jobs": 1}
    return simulate(documents, strategies, **defaults | options)


def test_folds_test_every_document_once_and_keep_the_shares():
    corpus = Corpus.of(SPLIT)
    trials = plan_trials(corpus, Protocol(folds=4, trials=1))
    assert sorted(np.concatenate([trial.test for trial in trials])) == list(range(120))
    for trial in trials:
        assert sorted([*trial.pool, *trial.test]) == list(range(120))
        assert corpus.targets[trial.test].sum(axis=0).tolist() == [10, 10, 10]


def test_the_files_split_is_honoured_and_other_splits_are_drawn_anew():
    first, second = plan_trials(Corpus.of(SPLIT), Protocol(trials=2, pool=50, seed=7))
    assert first.test.tolist() == second.test.tolist() == list(range(90, 120))
    assert (first.seed, second.seed, len(first.pool)) == (7, 8, 50)
    assert max(*first.pool, *second.pool) < 90
    first, second = plan_trials(Corpus.of(DOCUMENTS), Protocol(trials=2))
    assert len(first.test) == 30
    assert first.test.tolist() != second.test.tolist()


def test_starting_labels_are_balanced_as_far_as_the_pool_allows():
    targets = (np.arange(50) < 4)[:, None] == [False, True]
    assert targets[starting_rows(targets, 3, 0)].sum(axis=0).tolist() == [3, 3]
    assert targets[starting_rows(targets, 5, 0)].sum(axis=0).tolist() == [6, 4]


def test_a_curve_is_the_test_score_after_the_rows_that_a_session_asks_for():
    results = quick(SPLIT, ["ers-fpl"], seed=3, trials=1, budget=22)
    assert results.labels == [5, 10, 15, 20, 22]
    settings = SessionSettings(classes=["c0", "c1", "c2"], strategy="ers-fpl", learner="naive-bayes", seed=3)
    asked, (texts, targets) = asked_rows(settings, SPLIT[:90], 22, 5), topic_texts()
    state = study_of(texts[:90], targets[:90], learner="naive-bayes")
    test = state.recipe.featurizer.fit(Inputs(texts[:90]), None).transform(Inputs(texts[90:]))
    truth = targets[90:].argmax(axis=1)
    for rows, scores in ((asked, results.runs["ers-fpl"].scores), (range(90), results.runs["ers-fpl"].full)):
        answer(state, targets, np.array(rows))
        predicted = state.fit.proba(test).argmax(axis=1)
        assert scores["accuracy"][0, -1] == np.mean(predicted == truth)
        assert scores["macro_f1"][0, -1] == pytest.approx(f1_score(truth, predicted, average="macro"))


def test_uncertainty_beats_random_and_all_curves_share_their_ends():
    points = np.random.default_rng(0).normal(size=(400, 3))
    documents = [Document(vector=point, label=str(sum(point) > 0)) for point in points.tolist()]
    options = {"start": 2, "budget": 999, "batch": 10, "trials": 3, "stop": None}
    results = quick(documents, learner="knn", features="vectors", **options)
    random, ours = results.curves("random"), results.curves("uncertainty")
    assert (results.labels[0], results.labels[-1]) == (4, 300)
    assert ours[:, 0].tolist() == random[:, 0].tolist()
    assert ours[:, -1].tolist() == results.full("uncertainty")[:, 0].tolist()
    assert results.deficiency("uncertainty").value < 0.9
    assert results.labels_saved("uncertainty") > 0


def test_processes_do_not_change_the_results():
    assert quick(jobs=2).summary() == quick(jobs=1).summary()


def test_each_learner_has_its_own_baseline():
    results = quick(
        strategies=["random", "entropy", "effective-features"], learner="auto", features="terms", budget=10
    )
    assert {name: results.baseline(name) for name in ("entropy", "effective-features")} == {
        "entropy": "random",
        "effective-features": "random (naive-bayes)",
    }
    assert len(results.runs) == 4


def test_one_against_rest_with_every_label_equals_a_multi_label_session():
    documents = topic_documents(multi_label=True)
    together, apart = quick(documents), quick(documents, one_against_rest=True)
    assert together.measure == apart.measure == "macro_f1"
    assert apart.full("random", "f1").tolist() == together.full("random", "f1").tolist()
    assert len(apart.runs["random"].stops) == 6


def test_the_advised_stop_is_recorded():
    assert quick(stop={"budget": 12}).runs["uncertainty"].stops == [15, 15]


def test_information_gain_keeps_the_terms_that_tell_most(monkeypatch):
    monkeypatch.setattr(selections, "MOST_INFORMATIVE", 5)
    rng, targets = np.random.default_rng(0), topic_texts(200, 2)[1]
    present = rng.random((200, 30)) < 0.2 + targets[:, :1] * rng.random(30) / 2
    gains = [mutual_info_score(column, targets[:, 0]) for column in present.T]
    assert (
        selections.information_gain(csr_array(present), targets, rng).tolist()
        == np.argsort(gains)[:-6:-1].tolist()
    )


def test_informative_terms_beat_random_ones():
    informed, blind = (
        quick(features=name).full("random").mean() for name in ("information-gain", "random-terms")
    )
    assert informed > blind + 0.1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"documents": [Document(text="a")]}, "No document has a label"),
        ({"documents": [{"txt": "a"}]}, "txt"),
        ({"documents": DOCUMENTS[::3]}, "two classes"),
        ({"documents": DOCUMENTS[:2]}, "no test set"),
        ({"documents": SPLIT[90:]}, "no pool"),
        ({"strategies": ["best"]}, "'best'"),
        ({"budget": 0}, "budget.*0"),
        ({"budgit": 9}, "budgit"),
        ({"start": 7}, "7 starting labels"),
        ({"features": "vectors"}, "vector"),
        ({"documents": DOCUMENTS * 60, "strategies": ["ers"]}, "ers-us"),
    ],
)
def test_bad_input_is_refused_before_any_trial(options, message):
    with pytest.raises(Invalid, match=message):
        quick(**options)


def test_the_margin_of_an_svm_empties_before_the_pool_does():
    points = np.random.default_rng(0).normal(size=(200, 2)) + np.arange(200)[:, None] % 2 * 5
    documents = [Document(vector=point, label=str(n % 2)) for n, point in enumerate(points.tolist())]
    results = quick(documents, learner="svm", features="vectors", budget=100, stop={"rule": "empty-margin"})
    assert all(results.runs["uncertainty"].stops)
    assert not any(results.runs["random"].stops)
