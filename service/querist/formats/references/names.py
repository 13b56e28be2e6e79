"""The names of references' fields, by each format's tags."""

from collections.abc import Collection, Mapping, Sequence
from functools import cache

Fields = Mapping[str, Sequence[str]]  # of one reference: each field's values

OWN_PREFIX = "Querist: "  # of the keywords and notes that Querist writes into RIS
LISTS = {  # fields whose values are joined by "; "
    *("authors", "first_authors", "secondary_authors", "tertiary_authors", "subsidiary_authors", "editors"),
    *("author_full_name", "keywords", "mesh_terms", "urls", "article_ids"),
}
PUBMED = {
    **{"PMID": "pmid", "TI": "title", "BTI": "book_title", "AB": "abstract", "AU": "authors", "DP": "date"},
    **{"JT": "journal", "AID": "article_ids", "MH": "mesh_terms", "OT": "keywords", "LA": "language"},
    **{"VI": "volume", "IP": "issue", "PG": "pages", "IS": "issn", "AD": "author_address", "SO": "source"},
    **{"FAU": "author_full_name", "PT": "publication_type", "TA": "journal_abbreviation"},
}
ENDNOTE = {
    **{"0": "type", "T": "title", "X": "abstract", "A": "authors", "D": "year", "J": "journal"},
    **{"R": "doi", "K": "keywords", "U": "urls", "V": "volume", "N": "number", "P": "pages"},
    **{"B": "secondary_title", "E": "editors", "I": "publisher", "C": "place_published", "8": "date"},
    **{"@": "issn", "M": "accession_number", "Z": "notes", "G": "language", "+": "author_address"},
    **{"~": "name_of_database", "W": "database_provider"},
}
OVID = {
    **{"TI": "title", "AB": "abstract", "AU": "authors", "SO": "source", "DO": "doi", "YR": "year"},
    **{"PM": "pmid", "KW": "keywords", "MH": "mesh_terms", "AN": "accession_number", "LG": "language"},
    **{"Author": "authors", "Digital Object Identifier": "doi", "Year of Publication": "year"},
}


@cache
def ris() -> Mapping[str, str]:
    from rispy.config import TAG_KEY_MAPPING

    return {tag: name for tag, name in TAG_KEY_MAPPING.items() if tag not in ("UK", "ER")}


def web_of_science(tag: str) -> str:
    """Other tags get a prefix, since the same letters mean something else in RIS."""
    from rispy.config import WOK_TAG_KEY_MAPPING

    return str(WOK_TAG_KEY_MAPPING.get(tag, f"wos_{tag}"))


def is_web_of_science(columns: Collection[str]) -> bool:
    """Whether a table has Web of Science's tags as its header."""
    return "PT" in columns and "TI" in columns and ("UT" in columns or "SO" in columns or "AU" in columns)
