import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer

from querist.engine.registry import LEARNERS
from querist.features.arrays import pack, unpack
from querist.features.pca import pca
from querist.features.terms import dfg, terms
from querist.features.transform import Inputs
from querist.features.vectors import vectors
from querist.features.words import words
from querist.learners.model import decide
from querist.sessions.documents import SparseVector
from synthetic import study_of, topic_texts

RNG = np.random.default_rng(0)
TEXTS = Inputs(topic_texts(60)[0])


def of_vectors(rows):
    return Inputs([""] * len(rows), {}, rows)


def sparse(rows):
    return [SparseVector(indices=[*range(9, 9 - len(row), -1)], values=row) for row in rows]


def matrix(features):
    return np.hstack([features.dense, features.sparse.toarray()])


def features_of(featurizer, inputs):
    return matrix(featurizer.fit(inputs, RNG).transform(inputs))


CASES = [
    *((build(), TEXTS) for build in (terms, dfg, pca)),
    *((build(weighting="length"), Inputs(["", "the", "", "word"])) for build in (terms, dfg, pca)),
    *(
        (vectors(weighting), of_vectors(rows))
        for weighting in ("standard", "raw", "counts")
        for rows in (RNG.normal(size=(9, 70)).tolist(), sparse([[], [0, -2], [1e18, 3, -1e-30], [4]]))
    ),
]


@pytest.mark.parametrize(("featurizer", "inputs"), CASES)
@pytest.mark.parametrize("fitted_to", [0, 1, 2, 3, None])
def test_a_stored_space_gives_each_document_the_same_row(featurizer, inputs, fitted_to):
    rows = np.arange(len(inputs.texts))
    space = featurizer.fit(inputs.take(rows[:fitted_to]), RNG)
    whole, loaded = matrix(space.transform(inputs)), featurizer.load(unpack(pack(space.arrays())))
    assert np.isfinite(whole).all()
    for part in (rows[:0], rows[2:3], rows[::-1]):
        assert matrix(loaded.transform(inputs.take(part))) == pytest.approx(whole[part], abs=1e-9)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It's 42, a-OK_go!", ["it", "42", "ok", "go"]),
        ("It's 42, a-OK_gö!", ["it", "42", "ok", "gö"]),
        ("ＧＰＵ显卡坏了👍", ["gpu", "👍", "显卡", "卡坏", "坏了", "了"]),
        ("हिन्दी भाषा \ud800", ["हिन्दी", "भाषा"]),
    ],
)
def test_words_in_any_script(text, expected):
    assert words(text) == expected


def test_stems_share_a_column_and_no_term_is_stored():
    space = terms().fit(Inputs(["the confidential connections", "connected"]), RNG)
    found = space.terms("The unseen connecting connection confidential")
    assert found.keys() == {"connecting", "connection", "confidential"}
    assert found["connecting"] == found["connection"] != found["confidential"]
    assert b"confid" not in pack(space.arrays())
    assert terms(english=False).fit(Inputs(["the cats cat"]), RNG).terms("the cats cat").keys() == {
        "the",
        "cats",
        "cat",
    }


def test_weightings():
    ours, reference = features_of(terms(), TEXTS), TfidfVectorizer().fit_transform(TEXTS.texts).toarray()
    assert ours @ ours.T == pytest.approx(reference @ reference.T, abs=1e-5)
    lengths = [len(text.split()) for text in TEXTS.texts]
    assert features_of(terms("counts"), TEXTS).sum(axis=1).tolist() == lengths
    assert features_of(terms("length"), TEXTS).sum(axis=1) == pytest.approx(np.mean(lengths))
    assert features_of(terms("tfidf", 50), TEXTS).sum(axis=1) == pytest.approx(50)


def test_dfg_keeps_the_terms_of_most_documents():
    space = dfg(0.5).fit(Inputs(["aa bb cc cc cc cc", "aa bb", "aa dd"]), RNG)
    assert space.terms("aa bb cc dd").keys() == {"aa", "bb"}


def test_pca_equals_that_of_the_dense_matrix_on_new_documents():
    new = Inputs(topic_texts(20, seed=1)[0])
    source = terms().fit(TEXTS, RNG)
    reference = PCA(0.9).fit(matrix(source.transform(TEXTS))).transform(matrix(source.transform(new)))
    ours = matrix(pca().fit(TEXTS, RNG).transform(new))
    assert np.abs(ours) == pytest.approx(np.abs(reference), abs=0.003)
    assert pdist(ours) == pytest.approx(pdist(reference), abs=0.01)


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("kind", [list, sparse])
@pytest.mark.parametrize("scale", [1e-9, 1e12])
def test_every_learner_reads_signed_vectors_of_any_scale(learner, kind, scale):
    targets = topic_texts(80, 2)[1]
    rows = np.random.default_rng(0).normal(size=(80, 4)) + np.where(targets[:, :1], 2, -2) * [1, -1, 1, 0]
    state = study_of(
        of_vectors(kind((rows * scale).tolist())), targets, 40, learner=learner, features="vectors"
    )
    assert (decide(state.fit.proba(state.table.whole), False) == targets).mean() > 0.9


def test_standard_vectors_ignore_each_columns_unit_and_origin():
    rows = RNG.normal(size=(50, 3))
    moved = features_of(vectors(), of_vectors((rows * [1e-6, 1, 1e9] + [0, 2_000, 0]).tolist()))
    assert moved == pytest.approx(features_of(vectors(), of_vectors(rows.tolist())), abs=1e-5)
    assert np.square(moved).sum(axis=1).mean() == pytest.approx(1, abs=0.1)
