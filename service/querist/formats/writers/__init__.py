"""Writing rows to a file, a page at a time. Tables, labels and predictions all use these writers."""

from pathlib import PurePath
from typing import Literal

from querist.errors import Invalid
from querist.formats.writers.base import STRINGS, CellType, ClassLabel, Rows, Types, Writer, type_of
from querist.formats.writers.parquet import Parquet
from querist.formats.writers.ris import Ris
from querist.formats.writers.text import Csv, JsonLines, JsonList
from querist.formats.writers.xlsx import Xlsx

__all__ = [
    "STRINGS",
    "WRITERS",
    "CellType",
    "ClassLabel",
    "Csv",
    "JsonLines",
    "JsonList",
    "Parquet",
    "Rows",
    "TableFormat",
    "Types",
    "Writer",
    "format_of",
    "type_of",
]

TableFormat = Literal["csv", "xlsx", "parquet", "jsonl", "ris"]
WRITERS: dict[str, type[Writer]] = {
    "csv": Csv,
    "xlsx": Xlsx,
    "parquet": Parquet,
    "jsonl": JsonLines,
    "ris": Ris,
}


def format_of(path: PurePath) -> str:
    """The table format that a file's name asks for."""
    if (name := path.suffix.lower().removeprefix(".")) not in WRITERS:
        suffixes = ", ".join(f".{each}" for each in WRITERS)
        raise Invalid(f"Querist does not write {path.name!r}; end the file's name with one of {suffixes}.")
    return name
