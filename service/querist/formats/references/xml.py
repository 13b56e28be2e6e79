"""The XML of EndNote and PubMed."""

import io
from collections.abc import Iterator
from xml.etree import ElementTree

from querist.errors import Invalid
from querist.formats.references.names import Fields

_ARTICLE, _ISSUE = "*/Article", "*/Article/Journal/JournalIssue"
_OF_THE_LIBRARY = "database", "source-app", "foreign-keys", "ref-type"  # no fields of the reference
_PATHS = {  # by the element of one reference, where each field is
    "record": {
        **{"title": "titles/title", "abstract": "abstract", "authors": "contributors/authors/author"},
        **{"year": "dates/year", "journal": "titles/secondary-title", "doi": "electronic-resource-num"},
        **{"keywords": "keywords/keyword", "record_number": "rec-number", "volume": "volume"},
        **{"number": "number", "pages": "pages", "issn": "isbn", "publisher": "publisher", "notes": "notes"},
        **{"urls": "urls//url", "accession_number": "accession-num", "author_address": "auth-address"},
        **{"name_of_database": "remote-database-name", "database_provider": "remote-database-provider"},
        **{"language": "language", "date": "dates/pub-dates/date", "type_of_work": "work-type"},
        **{"editors": "contributors/secondary-authors/author", "research_notes": "research-notes"},
    },
    "PubmedArticle": {
        **{"title": f"{_ARTICLE}/ArticleTitle", "abstract": f"{_ARTICLE}/Abstract/AbstractText"},
        **{"pmid": "MedlineCitation/PMID", "authors": f"{_ARTICLE}/AuthorList/Author"},
        **{"year": f"{_ISSUE}/PubDate/Year", "date": f"{_ISSUE}/PubDate/MedlineDate"},
        **{"journal": f"{_ARTICLE}/Journal/Title", "doi": "PubmedData/ArticleIdList/*[@IdType='doi']"},
        **{"volume": f"{_ISSUE}/Volume", "issue": f"{_ISSUE}/Issue", "issn": f"{_ARTICLE}/Journal/ISSN"},
        **{"pages": f"{_ARTICLE}/Pagination/MedlinePgn", "language": f"{_ARTICLE}/Language"},
        **{"keywords": "*/KeywordList/Keyword", "mesh_terms": "*/MeshHeadingList/*/DescriptorName"},
        **{"primary_title": f"{_ARTICLE}/VernacularTitle", "notes_abstract": "*/OtherAbstract/AbstractText"},
    },
    "PubmedBookArticle": {
        **{"title": "*/ArticleTitle", "book_title": "*/Book/BookTitle", "pmid": "*/PMID"},
        **{"abstract": "*/Abstract/AbstractText", "authors": "*/AuthorList/Author"},
        **{"year": "*/Book/PubDate/Year"},
    },
}


def parse(text: str) -> Iterator[Fields]:
    try:
        for _, element in ElementTree.iterparse(io.StringIO(text.lstrip())):
            if paths := _PATHS.get(element.tag):
                found = {name: element.findall(path) for name, path in paths.items()}
                fields = {name: list(map(_text, each)) for name, each in found.items()}
                if element.tag == "record":
                    fields |= _others(element, found)
                yield fields
                element.clear()
    except ElementTree.ParseError as error:
        raise Invalid(f"the XML file is damaged ({error}); export it again") from error


def _others(record: ElementTree.Element, found: dict[str, list[ElementTree.Element]]) -> dict[str, list[str]]:
    """An EndNote record's type and its other fields, such as the custom ones in which reviewers work."""
    taken = {element for elements in found.values() for element in elements}
    others = {"type": [each.get("name", "") for each in record.iterfind("ref-type")]}
    for field in record:
        for each in () if field.tag in _OF_THE_LIBRARY else field.iter():
            if each not in taken and each.tag != "style" and all(part.tag == "style" for part in each):
                others.setdefault(f"endnote_{each.tag}", []).append(_text(each))
    return others


def _text(element: ElementTree.Element) -> str:
    if element.tag == "Author":
        return ", ".join(filter(None, map(element.findtext, ("LastName", "ForeName", "CollectiveName"))))
    return "".join(element.itertext())
