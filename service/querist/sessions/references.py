"""Bibliographic references, and whether two of them are the same paper."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Literal
from urllib.parse import unquote

from querist.sessions.documents import JOINER, Layout

Likeness = Literal["same", "doubtful", "different"]

# Columns by their letters alone, in lower case
_TITLES = {"title", "articletitle", "documenttitle", "primarytitle", "itemtitle", "ti", "t1"}
_ABSTRACTS = {"abstract", "abstractnote", "ab", "n2"}
_FIELDS = {
    "doi": ("doi", "itemdoi", "di"),
    "pmid": ("pmid", "pubmedid"),
    "year": ("year", "publicationyear", "py", "date"),
    "authors": ("authors", "author", "firstauthors", "au"),
    "volume": ("volume", "vl", "vi"),
    "page": ("startpage", "pagestart", "pages", "bp", "pg"),
}
_DOI = re.compile(r"10\.[0-9]{2,9}(?:\.[0-9]+)*/\S+")
_PMID = re.compile(r"\s*(?:pmid:?\s*)?0*([1-9][0-9]{0,8})(?:\.0)?\s*", re.IGNORECASE)
_YEAR = re.compile(r"(?<![0-9])(?:1[6-9]|20)[0-9]{2}")
_PAGE = re.compile(r"[a-zA-Z]?[0-9]+")
_WORD = re.compile(r"[^\W\d_]+|\d+")
_ACCENT = re.compile("[\u0300-\u036f]")
_UMLAUT = re.compile("(?<=[aou])e")  # Mueller is Müller
_INITIALS = re.compile(r"(?:\s+(?:[A-Z]\.?-?){1,3})+$")
_AFTER_AN_AUTHOR = re.compile(r"[;,&]| and | et al")
_NO_AUTHOR = {"anonymous", "anon", "listed", "available", "unknown", "na"}  # "[No authors listed]"
_NOTE = re.compile(r"(?<=[^\]\s])\s*(?:\[[^\[\]]*\][\s.]*)+$")  # "[Review]", as databases add to a title
# Titles that differ in one of these words, or in a number, are of different papers.
_NOTICES = {"erratum", "errata", "corrigendum", "correction", "retraction", "reply", "response", "comment"}
_NOTICES |= {"commentary", "re", "addendum", "protocol", "update"}
_NUMERALS = {"i": "1", "ii": "2", "iii": "3", "iv": "4", "one": "1", "two": "2", "three": "3", "four": "4"}
_HEADINGS = _NOTICES | {"editorial", "letter", "letters", "editor", "editors", "author", "authors", "guest"}
_HEADINGS |= {"introduction", "special", "issue", "book", "review", "reviews", "from", "to", "the", "in", "s"}

# Each of these joins more records unasked when lowered, at the risk of joining two papers.
NEAR_TITLE = 0.75  # share of two titles' letters that are in words which both have
SAME_ABSTRACT = 0.8  # share of the shorter one's runs of three words that the longer one has
OTHER_ABSTRACT = 0.3  # below this share, they are different abstracts
ABSTRACT_LETTERS = 30  # fewer are a stand-in, such as "NA" or "Abstract not available"
TITLE_WORDS = 3  # fewer do not name a paper
KEY_LETTERS = 20  # at either end of a title, by which near titles are found


@lru_cache(maxsize=4096)
def _letters(column: str) -> str:
    return re.sub(r"[\W_]", "", column).lower()


def holds_references(layout: Layout) -> bool:
    """Whether each row is a paper. Rows that only come from one, such as its sentences, are not."""
    text, columns = list(map(_letters, layout.text)), set(map(_letters, layout.columns))
    if layout.vector or not text or text[0] not in _TITLES or not _ABSTRACTS.issuperset(text[1:]):
        return False
    return not columns.isdisjoint({*_ABSTRACTS, *_FIELDS["doi"], *_FIELDS["pmid"]})


def _words(text: str) -> list[str]:
    if not text.isascii():
        text = _ACCENT.sub("", unicodedata.normalize("NFKD", text))
    return _WORD.findall(text.casefold())


def _found(pattern: re.Pattern[str], text: str) -> str:
    return match[0] if (match := pattern.search(text)) else ""


@dataclass(frozen=True)
class Reference:
    """What identifies a paper, in a form that databases agree on. An unknown field is empty."""

    title: str
    abstract: str
    doi: str
    pmid: str
    year: int
    authors: str
    volume: str
    page: str

    @classmethod
    def of(cls, document: Mapping[str, Any]) -> "Reference":
        """From a stored document of a file that `holds_references`."""
        text, lengths = document["text"], (document.get("placement") or {}).get("lengths")
        title = text[: lengths[0]] if lengths else text
        cells = {_letters(name): value for name, value in document["metadata"].items() if value}

        def field(name: str) -> str:
            value = next(filter(None, map(cells.get, _FIELDS[name])), "")
            return "; ".join(map(str, value)) if isinstance(value, list) else str(value)

        abstract, pmid = text[len(title) :].removeprefix(JOINER), _PMID.fullmatch(field("pmid"))
        doi = _found(_DOI, unquote(field("doi")).replace("\\_", "_")).lower().rstrip(".,;")
        return cls(
            title=title[:1_000],
            abstract="" if "no abstract" in abstract[:20].lower() else abstract,
            doi=doi.replace("//", "/"),  # as some publishers' older DOIs are spelt
            pmid=pmid[1] if pmid else "",
            year=int(_found(_YEAR, field("year")) or 0),
            authors=field("authors")[:1_000],
            volume=_found(_PAGE, field("volume")),
            page=_found(_PAGE, field("page")).lower(),
        )

    @cached_property
    def words(self) -> list[str]:
        note = _NOTE.search(self.title) if "[" in self.title else None
        keep = not note or not _NOTICES.isdisjoint(_words(note[0])) or any(map(str.isdigit, note[0]))
        words = _words(self.title if keep or not note else self.title[: note.start()])
        return [_NUMERALS.get(word, word) for word in words if word != "and"]

    @cached_property
    def letters(self) -> str:
        return "".join(self.words)

    @cached_property
    def surname(self) -> str:
        """The first author's, from "van Dam, Ann", "van Dam A" or "Ann van Dam"."""
        words = _words(_INITIALS.sub("", _AFTER_AN_AUTHOR.split(self.authors, 1)[0].strip()))
        return _UMLAUT.sub("", words[-1]) if words and words[-1] not in _NO_AUTHOR else ""

    @property
    def is_generic(self) -> bool:
        """Whether many papers have this title, such as "Editorial"."""
        few = len(self.words) < TITLE_WORDS and len(self.letters.encode()) < KEY_LETTERS
        return few or _HEADINGS.issuperset(self.words)

    @cached_property
    def opening(self) -> str:
        """The abstract's first letters, if it has that many."""
        letters = "".join(_words(self.abstract[: 6 * KEY_LETTERS]))
        return letters[: 3 * KEY_LETTERS] if len(letters) >= 3 * KEY_LETTERS else ""

    @cached_property
    def marks(self) -> set[str]:
        """The title's words that tell a part, or a notice about a paper, from the paper."""
        return {word for word in self.words if word in _NOTICES or word.isdigit()}

    def keys(self) -> Iterator[tuple[str, ...]]:
        """Only references that share a key are compared."""
        if self.doi:
            yield "doi", self.doi
        if self.pmid:
            yield "pmid", self.pmid
        if self.letters:
            yield "title", self.letters
            yield "start", self.letters[:KEY_LETTERS], self.surname
            yield "end", self.letters[-KEY_LETTERS:], self.surname
        if self.opening:
            yield "abstract", self.opening


def compare(a: Reference, b: Reference) -> Likeness:
    """The same only on evidence that nothing contradicts; doubtful if the evidence is thin or mixed."""
    identifiers = _equal(a.doi, b.doi), _equal(a.pmid, b.pmid)
    if True in identifiers:
        return "doubtful" if identifiers[0] is False or _share_only_an_identifier(a, b) else "same"
    same_title = a.letters == b.letters
    if not same_title and (False in identifiers or a.marks != b.marks):
        return "different"
    volumes, pages = _equal(a.volume, b.volume), _equal(a.page, b.page)
    same_place, near = volumes and pages, same_title or _near_titles(a, b)
    if not (near or same_place or _equal(a.opening, b.opening)):
        return "different"
    authors, abstracts = _same_authors(a, b), _same_abstract(a, b)
    if authors and abstracts and same_place and False not in identifiers:
        return "same"  # whatever the titles, which may be translated
    if not near:
        return "doubtful" if abstracts and authors else "different"
    years = abs(a.year - b.year) <= 1 if a.year and b.year else None  # in print a year after it is online
    if a.is_generic or b.is_generic:
        if False in (*identifiers, authors, abstracts, _equal(a.year, b.year), volumes, pages):
            return "different"
        if same_title and (abstracts or (same_place and authors)):
            return "same"
        return "doubtful" if authors else "different"
    if authors is False:
        return "doubtful" if abstracts or same_place else "different"
    if False in (*identifiers, years, abstracts, volumes) or (pages is False and not abstracts):
        return "doubtful" if abstracts or (same_title and authors) else "different"
    if same_title:
        # Without any author, it may be the "Table of contents" of two volumes.
        same_year = _equal(a.year, b.year) and (a.surname or b.surname)
        return "same" if abstracts or same_place or authors or same_year else "doubtful"
    return "same" if same_place or (abstracts and authors) else "doubtful"


def _share_only_an_identifier(a: Reference, b: Reference) -> bool:
    """The abstracts of a conference, or the chapters of a book, can have one DOI between them."""
    if a.letters == b.letters or not (a.letters and b.letters):
        return False
    if a.marks != b.marks and ((a.marks and b.marks) or (a.marks ^ b.marks) & _NOTICES):
        return not _same_abstract(a, b)
    return False in (_same_authors(a, b), _same_abstract(a, b)) and not _near_titles(a, b)


def _equal(a: object, b: object) -> bool | None:
    """None, here and below, if either is unknown."""
    return a == b if a and b else None


def _near_titles(a: Reference, b: Reference) -> bool:
    """Nearly equal, or one lacks the other's subtitle."""
    short, long = sorted((a.letters, b.letters), key=len)
    if len(short) >= KEY_LETTERS and long.startswith(short):
        return True
    odd = (word for one, other in ((a, b), (b, a)) for word in one.words if word not in other.letters)
    return sum(map(len, odd)) <= (1 - NEAR_TITLE) * (len(short) + len(long))


def _same_authors(a: Reference, b: Reference) -> bool | None:
    if not (a.surname and b.surname):
        return None
    return a.surname == b.surname or any(
        one.surname in _words(_UMLAUT.sub("", other.authors)) for one, other in ((a, b), (b, a))
    )


def _same_abstract(a: Reference, b: Reference) -> bool | None:
    """Also None if they are neither clearly the same nor clearly different."""
    if min(len(a.abstract), len(b.abstract)) < ABSTRACT_LETTERS:
        return None
    if a.abstract == b.abstract:
        return True
    first, second = _runs(a.abstract), _runs(b.abstract)
    if not (first and second):
        return None
    shared = len(first & second) / min(len(first), len(second))
    return True if shared >= SAME_ABSTRACT else False if shared < OTHER_ABSTRACT else None


@lru_cache(maxsize=64)
def _runs(abstract: str) -> frozenset[tuple[str, str, str]]:
    words = _words(abstract[:5_000])
    return frozenset(zip(words, words[1:], words[2:], strict=False))
