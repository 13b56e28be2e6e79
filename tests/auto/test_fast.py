"""The copy of a model on terms alone, and the share of texts that it passes on."""

import numpy as np
import pytest

from querist.engine.fast.fitting import RIDGE, _ridge, fit_copy
from querist.engine.fast.sample import TermSample
from querist.engine.fast.share import TOLERANCE, fit_beliefs, least_margin
from querist.engine.fast.term_copy import TermCopy, cascade, margins
from querist.engine.methods import resolve
from querist.engine.state import RoundState
from querist.features.matrix import quantise
from querist.features.ngrams import Vocabulary
from querist.features.transform import Inputs
from querist.lab.prepare import prepare
from querist.lab.session import answer
from querist.learners.scores import decide
from querist.sessions.settings import SessionSettings
from synthetic import topic_texts

POOL, TEST, ENCODER = 900, 2_000, "some/encoder"


class Study:
    """The embeddings know every document's classes. Its words give them away as far as `signal` says."""

    def __init__(self, signal, multi_label=False, **options):
        texts, self.targets = topic_texts(POOL + TEST, 3, multi_label, signal=signal)
        noise = np.random.default_rng(1).normal(size=(len(texts), 12))
        codes = quantise(np.tile(self.targets - 0.5, 4) + 0.4 * noise)[0]
        inputs = Inputs(texts, {ENCODER: codes})
        settings = SessionSettings(classes=["c0", "c1", "c2"], multi_label=multi_label, **options)
        recipe, pool = resolve(settings), np.arange(POOL)
        self.space, table = _prepared(settings, recipe, inputs.take(pool))
        self.state = RoundState.begin(settings, recipe, table, None, POOL)
        answer(self.state, self.targets, np.arange(150))
        sample = TermSample(self.space, lambda rows: (rows, [texts[row] for row in rows]), pool)
        self.fitted = fit_copy(self.state, self.state.fit, sample)
        self.test = inputs.take(np.arange(POOL, POOL + TEST))


def _prepared(settings, recipe, inputs):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("querist.lab.prepare.describe_classes", lambda *_: None)  # it would load the encoder
        prepared = prepare(settings, recipe.featurizer, inputs)
    return prepared.space, prepared.table


@pytest.mark.parametrize("options", [{}, {"multi_label": True}, {"learner": "knn"}])
def test_the_cascade_saves_encoding_and_keeps_the_accuracy(options):
    study = Study(0.6 if "multi_label" in options else 0.2, **options)
    copy, full = study.fitted.copy, study.state.fit.proba(study.space.transform(study.test))
    proba, encoded = cascade(copy, study.test.texts, lambda places: full[places])
    before, after = (
        (decide(each, copy.multi_label) == study.targets[POOL:]).all(axis=1).mean() for each in (full, proba)
    )
    assert after >= before - 2 * TOLERANCE
    assert encoded.mean() == pytest.approx(copy.share, abs=0.08) and copy.share < 0.8
    assert np.array_equal(proba[encoded], full[encoded])
    assert copy.read(["ein ganz anderer Text", "", "t0w1 t0w2 " + "neu " * 9])[1].all()
    loaded = TermCopy.load(copy.arrays(), study.space)
    assert all(map(np.array_equal, loaded.read(study.test.texts), copy.read(study.test.texts)))


def test_there_is_no_copy_where_words_say_nothing():
    assert Study(0).fitted is None


@pytest.mark.parametrize(("rare", "confidence"), [(0.5, 1), (0.5, 0.2), (0.004, 1)])
def test_the_margin_holds_the_loss_also_for_a_timid_model_and_a_rare_class(rare, confidence):
    rng, size = np.random.default_rng(0), 40_000
    truth = rng.random(size) < rare
    signs, prior = 2 * truth - 1, np.log(rare / (1 - rare))
    rough = 2 * (signs + rng.normal(size=size))  # the log-odds that the terms give
    odds = prior + rough + 3 * (1.5 * signs + rng.normal(size=size))
    full, copy = (np.column_stack([-each, each]) / 2 for each in (confidence * odds, prior + rough))
    checked = np.argsort(np.abs(odds))[:4_000:10]  # as queries are
    beliefs = fit_beliefs(
        np.array([full, copy])[:, checked], np.column_stack([~truth, truth])[checked], False
    )
    margin = least_margin(full[:8_000], copy[:8_000], np.zeros(8_000, bool), beliefs, False, rng)
    passed = margins(copy, False) < margin
    fast = np.where(passed, odds, prior + rough) > 0
    assert (fast == truth).mean() >= ((odds > 0) == truth).mean() - TOLERANCE and passed.mean() < 0.9
    assert fast[truth].mean() >= (odds[truth] > 0).mean() - 0.1


def test_the_ridge_regression_is_that_of_a_direct_solve():
    texts, targets = topic_texts(200)
    terms = Vocabulary.fit(texts).weigh(texts)
    weights, intercept = _ridge(terms, targets.astype(float))
    dual = np.linalg.solve((terms @ terms.T).toarray() + RIDGE * np.eye(200), targets - intercept)
    assert weights == pytest.approx(terms.T @ dual, abs=1e-3)
