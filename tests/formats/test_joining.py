"""Which references are one paper."""

from itertools import permutations

import pytest

from querist.sessions.documents import Layout
from querist.sessions.joining import join
from querist.sessions.references import Reference, compare, holds_references

TITLE = "Hedges and songbird numbers on lowland farms"
ABSTRACT = "We counted nests along forty field margins in two springs, and found more where hedges were tall."
OTHER = "Light traps ran for two summers in six parks, and caught fewer moths beside the street lamps."


def reference(title=TITLE, abstract="", **fields):
    document = {
        "text": f"{title}\n\n{abstract}".strip(),
        "placement": {"lengths": [len(title), len(abstract)]},
    }
    return Reference.of(document | {"metadata": {"year": "2020", "authors": "Ash, Jo; Elm, K"} | fields})


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ({"doi": "https://doi.org/10.5555/AB.1"}, {"doi": "10.5555/ab.1", "title": "[Hecken]"}, "same"),
        ({"pmid": 123.0}, {"pmid": "123", "title": "Hedges", "year": ""}, "same"),
        ({}, {"title": "HEDGES & SONGBIRD NUMBERS ON LOWLAND FARMS. [Review]", "authors": "Ash J"}, "same"),
        ({"authors": "Müller, A"}, {"authors": "Anna Mueller and K Elm", "year": "2021///"}, "same"),
        (
            {"abstract": ABSTRACT},
            {"title": TITLE.replace("ers", "res"), "abstract": ABSTRACT + " (c) X"},
            "same",
        ),
        ({"doi": "10.5555/a"}, {"doi": "10.5555/b"}, "doubtful"),
        ({"doi": "10.5555/a", "pmid": "1"}, {"doi": "10.5555/b", "pmid": "1"}, "doubtful"),
        (
            {"doi": "10.5555/supplement"},
            {"doi": "10.5555/supplement", "title": "Moths", "authors": "Oak"},
            "doubtful",
        ),
        ({}, {"title": TITLE.replace("lowland", "upland")}, "doubtful"),
        ({}, {"year": "2015"}, "doubtful"),
        ({"abstract": ABSTRACT}, {"abstract": OTHER}, "doubtful"),
        ({"title": "Editorial"}, {"title": "Editorial"}, "doubtful"),
        ({"title": "Editorial", "doi": "10.5555/a"}, {"title": "Editorial", "doi": "10.5555/b"}, "different"),
        ({"title": "Letter to the editor"}, {"title": "Letter to the Editor", "year": 2021}, "different"),
        ({"title": "Editorial", "pages": "1-2"}, {"title": "Editorial", "pages": "97"}, "different"),
        ({"title": TITLE + ". Part I"}, {"title": TITLE + ". Part II"}, "different"),
        ({"title": TITLE + " [part 1]"}, {"title": TITLE + " [part 2]"}, "different"),
        ({"abstract": ABSTRACT}, {"title": f"Erratum: {TITLE}", "abstract": ABSTRACT}, "different"),
        ({}, {"title": f"{TITLE} [Corrigendum]"}, "different"),
        ({}, {"authors": "Oak, P"}, "different"),
        ({}, {"authors": ""}, "same"),
        (
            {"title": "Table of contents", "authors": ""},
            {"title": "Table of Contents", "authors": ""},
            "doubtful",
        ),
        (
            {"title": "Editorial", "authors": "NA", "abstract": "NA"},
            {"title": "Editorial", "authors": "NA", "abstract": "NA"},
            "different",
        ),
        ({"abstract": ABSTRACT}, {"abstract": "Abstract not available."}, "same"),
        (
            {"doi": "n/a", "pmid": "0"},
            {"doi": "n/a", "pmid": "0", "title": "Moths in city parks"},
            "different",
        ),
    ],
)
def test_two_references(one, other, expected):
    a, b = reference(**one), reference(**other)
    assert compare(a, b) == compare(b, a) == expected
    assert (
        join([a, b])
        == {"same": ([0, 0], []), "doubtful": ([0, 1], [(1, 0)]), "different": ([0, 1], [])}[expected]
    )


def test_a_record_without_a_doi_does_not_link_two_dois():
    for references in permutations([reference(doi="10.5555/a"), reference(), reference(doi="10.5555/b")]):
        heads, doubts = join(references)
        assert len({head for head, each in zip(heads, references, strict=True) if each.doi}) == 2
        assert len(set(heads)) == 2 and len(doubts) == 1


def test_the_record_with_an_abstract_is_screened():
    assert join([reference(), reference(abstract=ABSTRACT)]).heads == [1, 1]


def test_stored_papers_are_not_joined_by_a_new_record():
    assert join([reference(), reference(), reference()], known=[0, 1]) == ([0, 1, 0], [(1, 0)])


@pytest.mark.parametrize(
    ("text", "others", "expected"),
    [
        (["Title", "Abstract"], [], True),
        (["title"], ["DOI"], True),
        (["title", "sentence"], ["doi"], False),
        (["title"], ["authors", "year"], False),
    ],
)
def test_only_rows_that_are_papers_are_joined(text, others, expected):
    assert holds_references(Layout(columns=[*text, *others], text=text)) == expected
