"""PubMed's "Abstract (text)" format, in which only its place tells what a paragraph is."""

import re
from collections.abc import Iterator

from querist.errors import Invalid, Unsupported
from querist.formats.references.names import Fields

_NUMBER = re.compile(r"[0-9]+\. ")
_PMID = re.compile(r"(?m)^PMID: ([0-9]+)")
_SOURCE = re.compile(r"(.+?)\. ([12][0-9]{3})\b")  # the journal and the year; a book begins with its title
_REMARK = re.compile(
    r"\[Article in |Author information:|Collaborators:|In: |©|Copyright |RETRACTED|"
    r"(Comment|Erratum|Update|Retraction|Republished|Expression of concern) (in|on|for|of|from)\b"
)


def parse(text: str) -> Iterator[Fields]:
    """A reference runs from its number to its PMID. Statements of interest come after that."""
    paragraphs: list[str] | None = []  # None between references
    for paragraph in re.split(r"\n\s*\n", text.strip()):
        if paragraphs is None and _NUMBER.match(paragraph):
            paragraphs = []
        if paragraphs is None:
            continue
        if paragraphs and paragraph.startswith(("DOI: ", "PMCID: ", "PMID: ")) and _PMID.search(paragraph):
            yield _reference(paragraphs, paragraph)
            paragraphs = None
        else:
            paragraphs.append(" ".join(paragraph.split()))
    if paragraphs:
        raise Invalid("the last reference of the PubMed file has no PMID line; export it again")


def _reference(paragraphs: list[str], ids: str) -> Fields:
    if number := _NUMBER.match(paragraphs[0]):
        paragraphs[0] = paragraphs[0][number.end() :]
    fields = {"pmid": _PMID.findall(ids), "doi": re.findall(r"(?m)^DOI: (\S+)", ids)}
    if source := _SOURCE.match(paragraphs[0]):
        fields |= {"journal": [source[1]], "year": [source[2]], "source": [paragraphs.pop(0)]}
    fields["notes"] = [each for each in paragraphs if _REMARK.match(each)]
    title, *rest = [each for each in paragraphs if not _REMARK.match(each)] or [""]
    if rest and re.match(r"[^.:]{1,60} [A-Z]{1,4}( \w+)?[(,.]|\[No authors", rest[0]):  # as in "Ash JB(1), "
        fields["authors"] = re.sub(r"\([0-9]+\)|\.$|\[No authors listed\]", "", rest.pop(0)).split(", ")
    return {"title": [title], "abstract": rest} | fields


def refuse_summary(_: str) -> Iterator[Fields]:
    raise Unsupported(
        'the file is in PubMed\'s "Summary (text)" format, which has no abstracts; '
        'save the search in the format "PubMed"'
    )
