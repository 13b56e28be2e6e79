import random

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import corpus, eventually, ok, refusal
from querist.features import signatures
from querist.store.layout import Keys


def found(session, api=None, **filters):
    ids, after = [], 0
    while after is not None:
        page = ok((api or session.api).get(f"{session.path}/documents", params=filters | {"after": after}))
        ids, after = ids + [each["id"] for each in page["documents"]], page["next"]
    return ids


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.text(min_size=1), st.data())
def test_a_signature_never_rules_out_a_text_that_has_the_word(text, data):
    start = data.draw(st.integers(0, len(text) - 1))
    block = signatures.block_of([text] + [""] * (signatures.BLOCK - 1))
    slices = np.frombuffer(block, np.uint8).reshape(-1, signatures.SLICE_BYTES)
    assert all(slices[run % len(slices), 0] == 128 for run in signatures.runs([text[start : start + 9]]))


def test_an_indexed_search_finds_what_a_plain_scan_does(service, new_session):
    rng = random.Random(0)
    documents = [each | {"text": f"{each['text']} Straße{rng.randrange(400)}"} for each in corpus(2_200)]
    session = new_session(documents)
    eventually(lambda: service.redis.llen(Keys(session.id).signature_ends) == 2)
    for words in ("STRASSE17", "omet traße3", "nowhere", "e39", "xy"):
        plain = [
            each["id"]
            for each in documents
            if all(w in each["text"].casefold() for w in words.casefold().split())
        ]
        assert found(session, search=words, limit=40) == plain


def test_filters_combine_and_show_an_annotator_only_their_own_labels(service, api, new_session):
    session = new_session(documents := corpus(90))
    by_ann = session.answer(3, count=8)
    (other,) = set(session.ids("bob"))
    session.label({other: "food"}, "bob")
    of = {name: [each["id"] for each in documents if each["label"] == name] for name in ("food", "space")}
    assert set(found(session, labelled=True, limit=7)) == {*by_ann, other}
    assert len(found(session, labelled=False)) == 65
    assert found(session, annotator="bob") == [other]
    assert set(found(session, annotator="ann", label="space")) == set(by_ann) & set(of["space"])
    assert len(set(found(session, predicted="space")) ^ set(of["space"])) < 9
    like = found(session, like=of["food"][0], limit=30)
    assert len(like) == 89 and len(set(like[:10]) & set(of["food"])) > 6
    refusal(session.get("/documents", label="tea"), 422, "tea")

    bob = service.client(ok(api.post("/v1/keys", json={"role": "annotator", "annotator": "bob"}))["key"])
    assert found(session, bob, labelled=True) == [other]
    assert not set(found(session, bob, predicted="space")) & set(by_ann)
    shown = ok(bob.get(f"{session.path}/documents", params={"limit": 100}))["documents"]
    assert [each["id"] for each in shown if each["label"] or each["votes"]] == [other]
    refusal(bob.get(f"{session.path}/documents", params={"annotator": "ann"}), 403, "bob")


def test_skipped_documents_are_listed_until_they_have_a_label(service, api, new_session):
    session = new_session([{"id": id, "text": f"text {id}"} for id in "abcd"])
    for name, ids in {"ann": "ab", "bob": "c"}.items():
        ok(session.post("/labels", annotator=name, labels=[{"id": id, "skip": True} for id in ids]))
    session.label({"b": "food"}, "bob")
    assert found(session, skipped=True) == ["a", "c"]
    assert found(session, skipped=False) == ["b", "d"]
    assert found(session, skipped=True, annotator="bob") == ["c"]
    ann = service.client(ok(api.post("/v1/keys", json={"role": "annotator", "annotator": "ann"}))["key"])
    assert found(session, ann, skipped=True) == ["a", "b"]  # she learns nothing of bob's answers


def test_a_search_covers_keywords_also_those_that_come_later(service, new_session):
    documents = corpus(1_030)
    documents[3]["metadata"], documents[-1]["metadata"] = {"keywords": "Zebra; Yak"}, {"keywords": ["zebra"]}
    session = new_session(documents)
    for expected in [3, -1], [3, 7, -1]:
        eventually(lambda: service.redis.llen(Keys(session.id).signature_ends) == 1)
        assert found(session, search="zebra") == [documents[place]["id"] for place in expected]
        session.add([documents[7] | {"metadata": {"keywords": "Zebras"}}])
