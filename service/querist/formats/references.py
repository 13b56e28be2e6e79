"""Exports of reference managers and databases: a record for each reference, with its title and abstract."""

import io
import logging
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any
from xml.etree import ElementTree

from querist.errors import Invalid
from querist.formats.options import ReadOptions
from querist.formats.records import Record, Records, limited, of_objects

Fields = Mapping[str, Iterable[str]]

_RETYPED_TAG = re.compile(r"(?m)^([A-Z][A-Z0-9]{1,3} {1,2})[–—]")  # by a word processor
_SAME = {"primary_title": "title", "document_title": "title", "notes_abstract": "abstract"}
_RESERVED = {
    "id",
    "label",
    "text",
    "category",
    "categories",
    "split",
    "role",
    "metadata",
}  # mean more in a table
_MEDLINE = {
    **{"PMID": "pmid", "TI": "title", "BTI": "book_title", "AB": "abstract", "AU": "authors", "DP": "date"},
    **{"JT": "journal", "AID": "article_ids", "MH": "mesh_terms", "OT": "keywords", "LA": "language"},
}
_ENDNOTE = {
    **{"0": "type", "T": "title", "X": "abstract", "A": "authors", "D": "year", "J": "journal"},
    **{"R": "doi", "K": "keywords", "U": "urls", "V": "volume", "N": "number", "P": "pages"},
}
_XML = {  # by the element of one reference
    "record": {
        **{"title": "titles/title", "abstract": "abstract", "authors": "contributors/authors/author"},
        **{"year": "dates/year", "journal": "titles/secondary-title", "doi": "electronic-resource-num"},
        **{"keywords": "keywords/keyword", "record_number": "rec-number"},
    },
    "PubmedArticle": {
        **{
            "title": "*/Article/ArticleTitle",
            "abstract": "*/Article/Abstract/AbstractText",
            "pmid": "*/PMID",
        },
        **{"authors": "*/Article/AuthorList/Author/LastName", "year": "*/Article/Journal//Year"},
        **{"journal": "*/Article/Journal/Title", "doi": "PubmedData/ArticleIdList/*[@IdType='doi']"},
    },
    "PubmedBookArticle": {
        **{"title": "*/ArticleTitle", "book_title": "*/Book/BookTitle", "pmid": "*/PMID"},
        **{"abstract": "*/Abstract/AbstractText"},
    },
}


def read_references(data: bytes, options: ReadOptions) -> Records | None:
    """None if the file is of no such kind. Rows are the references, counted from 1."""
    parse = next((parse for sign, parse in _KINDS if re.search(sign, data[:20_000])), None)
    if parse is None:
        return None
    text = data.decode().replace("\r\n", "\n").replace("\r", "\n")
    text = _RETYPED_TAG.sub(r"\1-", text.replace("\xa0", " "))
    records = of_objects(limited(enumerate(map(_record, parse(text)), 1), options))
    records.columns = list(dict.fromkeys(["title", "abstract", *records.columns]))
    records.cells = True
    return records


def _record(fields: Fields) -> Record:
    record: Record = {}
    for name, values in fields.items():
        if _SAME.get(name) not in fields:
            name = _SAME.get(name, name)
        joiner = " " if name in ("title", "abstract") else "; "
        if value := joiner.join(filter(None, (" ".join(each.split()) for each in values))):
            record[f"reference_{name}" if name in _RESERVED else name] = value
    if "title" not in record and "book_title" in record:
        record["title"] = record.pop("book_title")
    return record


def _ris(text: str, web_of_science: bool = False) -> Iterator[Fields]:
    import rispy

    kind = rispy.WokParser if web_of_science else rispy.RisParser
    parser = kind(list_tags=list(kind.DEFAULT_MAPPING), delimiter_tags_mapping={})  # keeps repeated tags
    started = len(re.findall(rf"(?m)^{kind.START_TAG} ", text))
    try:
        references = parser.parse(re.sub(r"(?m)^([A-Z][A-Z0-9]) {1,3}-(?: |$)", r"\1  - ", text))
    except (KeyError, TypeError, AttributeError) as error:
        raise Invalid("the RIS file has a line without a tag where one is needed; export it again") from error
    if len(references) != started:
        raise Invalid(
            f"the RIS file begins {started:,} references, but ends only {len(references):,} with an ER line; "
            "export it again"
        )
    for reference in references:
        fields = reference.pop("unknown_tag", {}) | reference
        yield {name: [value] if isinstance(value, str) else value for name, value in fields.items()}


def _tagged(text: str, tag: str, first: str, names: Mapping[str, str]) -> Iterator[Fields]:
    """Lines that open with a tag, and go on in lines that do not. The tag `first` opens a reference."""
    fields: dict[str, list[str]] = {}
    values = [""]
    for line in io.StringIO(text):
        if found := re.match(tag, line):
            if found[1] == first and fields:
                yield fields
                fields = {}
            values = fields.setdefault(names.get(found[1], found[1]), [])
            values.append(line[found.end() :])
        else:
            values[-1] += line
    yield fields


def _bibtex(text: str) -> Iterator[Fields]:
    from bibtexparser.entrypoint import parse_string
    from bibtexparser.middlewares import RemoveEnclosingMiddleware
    from bibtexparser.model import Entry, ParsingFailedBlock
    from pylatexenc.latex2text import LatexNodes2Text

    for name in ("bibtexparser", "pylatexenc"):  # their warnings quote the file
        logging.getLogger(name).setLevel(logging.ERROR)
    latex = LatexNodes2Text(math_mode="verbatim")

    def plain(value: Any) -> str:
        if "\\" not in (text := str(value)):
            return re.sub("[{}]", "", text)
        return str(latex.latex_to_text(re.sub(r"(?<!\\)([%&#])", r"\\\1", text)))

    library = parse_string(text)
    for block in library.blocks:
        entry = block.ignore_error_block if isinstance(block, ParsingFailedBlock) else block
        if entry is not block and isinstance(
            entry, Entry
        ):  # a key or a field is repeated, as in joined files
            RemoveEnclosingMiddleware().transform_entry(entry, library)
        if entry is None:
            raise Invalid(
                f"line {(block.start_line or 0) + 1}: this BibTeX entry is not complete; correct it"
            )
        if isinstance(entry, Entry):
            fields = {each.key.lower(): [plain(each.value)] for each in entry.fields}
            yield {"citation_key": [entry.key], "entry_type": [entry.entry_type]} | fields


def _xml(text: str) -> Iterator[Fields]:
    try:
        for _, element in ElementTree.iterparse(io.StringIO(text.lstrip())):
            if paths := _XML.get(element.tag):
                yield {
                    name: ["".join(each.itertext()) for each in element.iterfind(path)]
                    for name, path in paths.items()
                }
                element.clear()
    except ElementTree.ParseError as error:
        raise Invalid(f"the XML file is damaged ({error}); export it again") from error


_KINDS: list[tuple[bytes, Callable[[str], Iterator[Fields]]]] = [
    (rb"\A\s*(?=<)(?s:.{0,600}?)(<records>|<PubmedArticleSet>)", _xml),
    (rb'\A[^"]*?(?<![^\r\n])TY {1,3}- [A-Za-z]+ *[\r\n]', _ris),
    (rb"\AFN .*\s+VR ", lambda text: _ris(text, web_of_science=True)),
    (rb"\A\s*PMID- ?[0-9]", lambda text: _tagged(text, r"(?=.{4}-)([A-Z]+) *- ?", "PMID", _MEDLINE)),
    (rb"\A\s*%0 \w", lambda text: _tagged(text, r"%(\S) ", "0", _ENDNOTE)),
    (rb'\A[^"]*?(?<![^\r\n])[ \t]*@[A-Za-z]+ ?\{[^\s,]*(,\s*[\w-]+)?\s*=', _bibtex),
]
