from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from querist.engine.pipeline import as_inputs, describe_classes
from querist.features import ngrams
from querist.features.arrays import generator, pack, unpack
from querist.features.auto import auto
from querist.features.encoder_choice import choose_encoders
from querist.features.transform import Inputs
from querist.sessions.settings import SessionSettings
from synthetic import topic_texts

SUBJECTS = {
    "sport": ["the football match", "a tennis final", "the marathon", "our hockey team", "a late goal"],
    "cooking": ["the onion soup", "a pasta recipe", "baking bread", "our roast chicken", "a spicy sauce"],
}
REMARKS = ["I loved {}", "Tell me about {}", "{} was on my mind", "We discussed {} today", "Who wants {}?"]
SENTENCES = [remark.format(each) for group in SUBJECTS.values() for each in group for remark in REMARKS]


@pytest.fixture(params=[0, 2], ids="{} encoders".format)
def encoder(request):
    return choose_encoders(SENTENCES, 50)[: request.param]


def fitted(inputs):
    return auto().fit(inputs, generator(0, "features"))


def assert_same(first, second):
    for name, array in first.arrays().items():
        np.testing.assert_array_equal(array, second.arrays()[name])


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text("ab c.é中\n", max_size=40), max_size=4))
def test_hashes_stand_for_words_stems_and_pairs(texts):
    spans = ngrams.Spans.of(texts)
    terms = [spans.text[start:end] for start, end in zip(spans.starts, spans.ends, strict=True)]
    expected = Counter()
    for row, words in enumerate(map(ngrams.split_words, texts)):
        pairs = map(" ".join, zip([ngrams.START, *words], words, strict=False))
        expected.update((row, term) for term in [*words, *(w[:5] for w in words if len(w) > 5), *pairs])
    assert Counter(zip(spans.rows.tolist(), terms, strict=True)) == expected
    assert len(set(zip(terms, spans.hashes, strict=True))) == len(set(terms)) == len(set(spans.hashes))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Don't PANIC!", ["don", "'", "t", "panic", "!"]),
        ("买iPhone手机", ["买", "iphone", "手", "机"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("Ｇru\u0308ße", ["grüße"]),
    ],
)
def test_words_of_any_script(text, words):
    assert ngrams.split_words(text) == words


def test_a_row_is_the_same_alone_in_a_batch_and_after_loading(encoder):
    inputs = as_inputs(SENTENCES, None, encoder)
    space = fitted(inputs)
    together, loaded = space.transform(inputs), auto().load(unpack(pack(space.arrays())))
    for row in np.arange(len(SENTENCES))[:, None]:
        assert_same(loaded.transform(inputs.take(row)), together[row])
    assert b"football" not in pack(space.arrays())


@pytest.mark.parametrize("texts", [[""], ["one"], ["a", "b"], ["", " ", "\ud7ff\x02"], ["the same"] * 60])
def test_degenerate_pools(texts, encoder):
    space = fitted(as_inputs(texts, None, encoder))
    features = space.transform(as_inputs([*texts, "unseen words", ""], None, encoder))
    assert (features.lengths < 1.01).all()
    assert space.transform(as_inputs([], None, encoder)).codes.shape == (0, features.codes.shape[1])
    assert np.isfinite(describe_classes(SessionSettings(classes=["yes", "no"]), space).dense).all()


def test_terms_name_the_columns_of_a_text():
    space = fitted(Inputs(SENTENCES))
    terms = space.terms("Our football match, unheard")
    assert set(terms) == {"our", "football", "footb*", "match", "football match"}
    assert set(terms.values()) <= set(space.transform(Inputs(["Our football match"])).sparse.indices)


def test_a_long_document_keeps_only_its_strongest_terms():
    texts, _ = topic_texts()
    row = fitted(Inputs(texts)).transform(Inputs([" ".join(texts)]))
    assert row.sparse.nnz == ngrams.STRONGEST
    assert row.lengths == pytest.approx([1], abs=0.01)


def test_names_sort_documents_before_any_label():
    inputs = as_inputs(SENTENCES, None, choose_encoders(SENTENCES, 50))
    space = fitted(inputs)
    names = describe_classes(SessionSettings(classes=list(SUBJECTS)), space)
    assert space.transform(inputs).dot(names).argmax(axis=1).tolist() == [0] * 25 + [1] * 25
    assert describe_classes(SessionSettings(classes=["class 0", "class 1"]), space) is None
