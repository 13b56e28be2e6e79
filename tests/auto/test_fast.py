"""The copy of a model on terms alone, and the share of texts that it passes on."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from querist.engine.fast.fitting import fit_copy
from querist.engine.fast.ridge import RIDGE, dense_ridge, sparse_ridge
from querist.engine.fast.sample import TermSample
from querist.engine.fast.share import TOLERANCE, cheapest_limits, fit_beliefs
from querist.engine.fast.term_copy import TermCopy
from querist.engine.methods import resolve
from querist.engine.state import RoundState
from querist.features.auto import ANCHORS
from querist.features.matrix import quantise
from querist.features.ngrams import Vocabulary
from querist.features.transform import Inputs
from querist.lab.prepare import prepare
from querist.lab.session import answer
from querist.learners.scores import decide
from querist.sessions.settings import SessionSettings
from synthetic import topic_texts

POOL, TEST = 900, 2_000


class Study:
    """Each encoder knows the classes but for its `noise`. Words give them away as far as `signal` says."""

    def __init__(self, signal, multi_label=False, noise=(0.4,), **options):
        texts, self.targets = topic_texts(POOL + TEST, 3, multi_label, signal=signal)
        rng, ideal = np.random.default_rng(1), np.tile(self.targets - 0.5, 4)
        codes = [quantise(ideal + each * rng.normal(size=ideal.shape))[0] for each in noise]
        inputs = Inputs(texts, {f"encoder/{number}": each for number, each in enumerate(codes)})
        settings = SessionSettings(classes=["c0", "c1", "c2"], multi_label=multi_label, **options)
        recipe, pool = resolve(settings), np.arange(POOL)
        self.space, table = _prepared(settings, recipe, inputs.take(pool))
        self.state = RoundState.begin(settings, recipe, table, None, POOL)
        answer(self.state, self.targets, np.arange(150))
        sample = TermSample(self.space, lambda rows, _: (rows, inputs.take(rows)), pool)
        self.fitted = fit_copy(self.state, self.state.fit, sample)
        self.test = inputs.take(np.arange(POOL, POOL + TEST))

    def embed(self, places, encoders):
        some = self.test.take(places)
        return Inputs(some.texts, {name: some.embeddings[name] for name in encoders})


def _prepared(settings, recipe, inputs):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("querist.lab.prepare.describe_classes", lambda *_: None)  # it would load the encoder
        prepared = prepare(settings, recipe.featurizer, inputs)
    return prepared.space, prepared.table


@pytest.mark.parametrize("noise", [(0.4,), (0.6, 0.4), (30, 0.4)])
@pytest.mark.parametrize("options", [{}, {"multi_label": True}, {"learner": "knn"}])
def test_the_cascade_saves_encoding_and_keeps_the_accuracy(options, noise):
    study = Study(0.6 if "multi_label" in options else 0.2, noise=noise, **options)
    copy, full = study.fitted.copy, study.state.fit.proba(study.space.transform(study.test))
    proba, encoded, known = copy.read(study.test.texts, study.embed)
    before, after = (
        (decide(each, copy.multi_label) == study.targets[POOL:]).all(axis=1).mean()
        for each in (full, np.where(encoded[:, None], full, proba))
    )
    assert after >= before - 2 * TOLERANCE
    assert encoded.mean() == pytest.approx(copy.share, abs=0.08) and copy.share < 0.8
    assert study.fitted.doubtful.mean() == pytest.approx(copy.share)
    assert list(known) == list(study.test.embeddings)[:-1]
    assert all(np.array_equal(each, study.test.embeddings[name][encoded]) for name, each in known.items())
    assert copy.read(["ein ganz anderer Text", "", "t0w1 t0w2 " + "neu " * 9], study.embed).doubtful.all()
    loaded = TermCopy.load(copy.arrays(), study.space).read(study.test.texts, study.embed)
    assert np.array_equal(loaded.proba, proba) and np.array_equal(loaded.doubtful, encoded)


def test_a_first_encoder_that_knows_enough_spares_the_second():
    assert Study(0.1, noise=(0.4, 0.4)).fitted.copy.share < Study(0.1, noise=(30, 0.4)).fitted.copy.share / 3


def test_there_is_no_copy_where_words_say_nothing():
    assert Study(0).fitted is None


@pytest.mark.parametrize("steps", [1, 2])
@pytest.mark.parametrize(("rare", "confidence"), [(0.5, 1), (0.5, 0.2), (0.004, 1)])
def test_the_margins_hold_the_loss_also_for_a_timid_model_and_a_rare_class(rare, confidence, steps):
    rng, size = np.random.default_rng(0), 200_000
    truth = rng.random(size) < rare
    # The log-odds that the terms give, then with the first encoder, then with both.
    gains = [2 * gap * (gap * (2 * truth - 1) + rng.normal(size=size)) for gap in (0.7, 0.8, 1)]
    *quick, odds = np.log(rare / (1 - rare)) + np.cumsum(gains, axis=0)
    scores = np.array([confidence * odds, *quick[:steps]])[..., None] * [-0.5, 0.5]
    checked = np.argsort(np.abs(odds))[:20_000:50]  # as queries are
    beliefs = fit_beliefs(scores[:2, checked], np.column_stack([~truth, truth])[checked], False)
    limits = cheapest_limits(scores[:, :ANCHORS], np.zeros(ANCHORS, bool), beliefs, False, rng)
    sure = [np.abs(each) >= margin for each, margin in zip(quick, limits.margins, strict=False)]
    fast = np.select(sure, quick[:steps], odds) > 0
    assert (fast == truth).mean() >= ((odds > 0) == truth).mean() - TOLERANCE and limits.cost < 0.9
    assert fast[truth].mean() >= (odds[truth] > 0).mean() - 0.1


def test_the_ridge_regressions_are_those_of_a_direct_solve():
    texts, targets = topic_texts(200)
    terms = Vocabulary.fit(texts).weigh(texts)
    weights, intercept = sparse_ridge(terms, targets.astype(float))
    dual = np.linalg.solve((terms @ terms.T).toarray() + RIDGE * np.eye(200), targets - intercept)
    assert weights == pytest.approx(terms.T @ dual, abs=1e-3)
    vectors = terms[:, :30].toarray()
    plain = Ridge(RIDGE).fit(vectors, targets.astype(float)).predict(vectors)
    assert dense_ridge(vectors, targets.astype(float))(vectors) == pytest.approx(plain, abs=1e-4)
