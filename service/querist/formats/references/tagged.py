"""Formats in which a tag opens each field: RIS, Web of Science, PubMed, EndNote and Ovid."""

import io
import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from more_itertools import split_when

from querist.errors import Invalid
from querist.formats.references import names
from querist.formats.references.names import Fields

Tagged = tuple[str, list[str]]  # a tag, and the lines of its field

# Where files were joined and one lacked its last line break, a reference begins in the middle of a line.
_GLUED_RIS = re.compile(r"(?m)^(ER +- *)(?=TY +-)")
_GLUED_PUBMED = re.compile(r"(?m)(\S)(?=PMID- [0-9]+$)")
_WOS_TAG = re.compile(r"([A-Z][A-Z0-9])(?: |$)")
_PUBMED_TAG = re.compile(r"(?=.{4}-)([A-Z]+) *- ?")
_ENDNOTE_TAG = re.compile(r"%(\S) ")
_OVID_TAG = re.compile(r"(<)[0-9]+\.? ?>\s*$|([A-Z]{2}) +- ")
_OVID_NAME = re.compile(r"(<)[0-9]+\.? ?>\s*$|([A-Z][\w /&()'-]{1,50})(?::|$)")  # its value is indented


def ris(text: str) -> Iterator[Fields]:
    known = names.ris()
    tag = _ris_tag(regular=bool(re.search(r"(?m)^TY  -", text)))
    for reference in _until_end_tag(_fields(_GLUED_RIS.sub("\\1\n", text), tag), "TY", "RIS"):
        yield _gathered([(known.get(tag, tag), lines) for tag, lines in reference], line_each=True)


@cache
def _ris_tag(regular: bool) -> re.Pattern[str]:
    """Tags have two spaces before their hyphen, but not in every file.

    In a `regular` one, other spacing makes only a known tag: `CI - 1.2` is a line of an abstract. So is
    `ER - positive` in any file.
    """
    loose = "|".join(names.ris()) if regular else "(?!ER)[A-Z][A-Z0-9]"
    return re.compile(
        rf"[ \t]*(?:([A-Z][A-Z0-9]|[A-Z]{{3,4}})  -\s?|({loose})[ \t]{{1,3}}-(?:\s|$|(?<=  -)))"
        r"|[ \t]*(ER)[ \t]*-?\s*$"
    )


def web_of_science(text: str) -> Iterator[Fields]:
    fields = (each for each in _fields(text, _WOS_TAG) if each[0] not in ("FN", "VR", "EF"))
    for reference in _until_end_tag(fields, "PT", "Web of Science"):
        yield _gathered([(names.web_of_science(tag), lines) for tag, lines in reference], line_each=True)


def pubmed(text: str) -> Iterator[Fields]:
    for reference in _by_paragraphs(_fields(_GLUED_PUBMED.sub("\\1\n", text), _PUBMED_TAG), "PMID", "TI"):
        yield _gathered([(names.PUBMED.get(tag, f"pubmed_{tag}"), lines) for tag, lines in reference])


def endnote(text: str) -> Iterator[Fields]:
    for reference in _by_paragraphs(_fields(text, _ENDNOTE_TAG), "0", "T"):
        named = [(names.ENDNOTE.get(tag, f"endnote_{tag}"), lines) for tag, lines in reference]
        yield _gathered(named, line_each=True)


def ovid(text: str) -> Iterator[Fields]:
    """Each reference has a number such as `<1>`. Its fields have tags, or names on lines of their own."""
    has_tags = re.search(r"(?m)^TI +- ", text)
    for _, *reference in _from_start_tag(_fields(text, _OVID_TAG if has_tags else _OVID_NAME), "<"):
        named = [(_ovid_name(tag.strip()), lines) for tag, lines in reference]
        yield _gathered(named, line_each=True)


def _ovid_name(tag: str) -> str:
    return names.OVID.get(tag) or (f"ovid_{tag}" if len(tag) == 2 else tag.lower().replace(" ", "_"))


def _fields(text: str, tag: re.Pattern[str]) -> Iterator[Tagged]:
    """A field goes on until the next line with a tag. What stands before the first is passed over."""
    field: Tagged | None = None
    for line in io.StringIO(text):
        if found := tag.match(line):
            if field:
                yield field
            field = found[found.lastindex or 0], [line[found.end() :]]
        elif field:
            field[1].append(line)
    if field:
        yield field


def _from_start_tag(fields: Iterator[Tagged], start: str) -> Iterator[list[Tagged]]:
    """The references of a format that marks only where each begins."""
    reference: list[Tagged] = []
    for field in fields:
        if field[0] == start and reference:
            yield reference
            reference = []
        if reference or field[0] == start:
            reference.append(field)
    if reference:
        yield reference


def _by_paragraphs(fields: Iterator[Tagged], start: str, title: str) -> Iterator[list[Tagged]]:
    """The references of a format in which the start tag may come late, or not at all.

    A paragraph opens a reference if it has a second start tag or title, since a field may hold a blank line.
    """
    reference: list[Tagged] = []
    seen: set[str] = set()
    for paragraph in split_when(fields, lambda field, _: len(field[1]) > 1 and field[1][-1].isspace()):
        starts = [at for at, (tag, _) in enumerate(paragraph) if tag == start]
        for begin, end in pairwise([0, *starts[1:], len(paragraph)]):
            marks = {tag for tag, _ in paragraph[begin:end]} & {start, title}
            if marks & seen:
                yield reference
                reference, seen = [], set()
            reference += paragraph[begin:end]
            seen |= marks
    if reference:
        yield reference


def _until_end_tag(fields: Iterator[Tagged], start: str, format: str) -> Iterator[list[Tagged]]:
    """The references of a format that ends each with ER. One without that line has been cut short."""
    reference: list[Tagged] = []
    number, started = 1, False
    for field in fields:
        if field[0] == start and started:
            break
        if field[0] != "ER":
            reference.append(field)
            started |= field[0] == start
        elif reference:
            yield reference
            reference, number, started = [], number + 1, False
    if started:
        raise Invalid(
            f"reference {number:,} of the {format} file does not end with an ER line; export it again"
        )


def _gathered(fields: list[Tagged], line_each: bool = False) -> Fields:
    """With `line_each`, every line of a list such as the authors is a value, and not the rest of one."""
    gathered: dict[str, list[str]] = {}
    for name, lines in fields:
        gathered.setdefault(name, []).extend(
            lines if line_each and name in names.LISTS else [" ".join(lines)]
        )
    return gathered
