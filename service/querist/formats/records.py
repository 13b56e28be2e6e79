"""What every kind of file is parsed into, before its columns mean anything."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

from pydantic_core import from_json

from querist.errors import Invalid, TooLarge
from querist.formats.options import ReadOptions

Record = dict[str, Any]
Numbered = tuple[int, Record]  # with the row or line as the user's editor counts, from 1
T = TypeVar("T")

USE_CHUNKS = "Split it into smaller files. `querist import` takes a file of any size."
SPREADSHEET_ERRORS = frozenset(
    ("#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!")
)


class RowOf(int):
    """A row's number that also prints its sheet or file."""

    part: str

    @classmethod
    def at(cls, number: int, part: str) -> Self:
        row = cls(number)
        row.part = part
        return row

    def __format__(self, _: str) -> str:
        return f"{int(self)} ({self.part})"


@dataclass
class Records:
    numbered: list[Numbered]
    columns: list[str]
    cells: bool = False  # values are a table's strings, so lists and objects are spelt inside them
    header: bool = True  # False if the columns were numbered for want of one
    # Columns that the kind of file determines; otherwise they are found by their names
    text: list[str] = field(default_factory=list)
    id: str | None = None
    label: str | None = None
    label_map: Mapping[str, str | None] = field(default_factory=dict)  # what the values in `label` mean
    gathered: bool = False  # every row's text was moved into `text`, so no earlier file's choice applies
    verbatim: bool = False  # texts are final, so what looks like markup in them stays
    exported: bool = False  # it is Querist's own export of labels
    references: bool = False  # rows are references to papers
    encoding: str | None = None
    sheets: list[str] = field(default_factory=list)
    sheets_used: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what was left out or is in doubt, for the user

    def values(self, column: str) -> Iterator[Any]:
        return (record.get(column) for _, record in self.numbered)


def limited(rows: Iterable[Numbered], options: ReadOptions) -> list[Numbered]:
    """Counts while reading, since many tiny rows take far more memory than their bytes."""
    kept: list[Numbered] = []
    values = 0
    for row in rows:
        kept.append(row)
        values += len(row[1])
        check_counts(len(kept), values, options)
    return kept


def drained(items: list[T]) -> Iterator[T]:
    """Yields the items in order, and empties the list as it goes to free their memory."""
    items.reverse()
    while items:
        yield items.pop()


def check_counts(rows: int, values: int, options: ReadOptions) -> None:
    if options.max_rows is not None and rows > options.max_rows:
        raise TooLarge(f"the file has more than {options.max_rows:,} rows. {USE_CHUNKS}")
    if options.max_values is not None and values > options.max_values:
        raise TooLarge(f"the file has more than {options.max_values:,} cells or values. {USE_CHUNKS}")


def check_size(size: int, max_bytes: int | None) -> None:
    if max_bytes is not None and size > max_bytes:
        raise TooLarge(f"the file holds more than {max_bytes:,} bytes. {USE_CHUNKS}")


def of_objects(numbered: list[Numbered]) -> Records:
    return Records(numbered, list(dict.fromkeys(key for _, record in numbered for key in record)))


def at_row(row: int, cause: object) -> Invalid:
    return Invalid(f"row {row}: {cause}")


def shown(value: object) -> str:
    """A value, short enough for an error message."""
    text = repr(value)
    return text if len(text) <= 80 else text[:77] + "..."


def listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:12]) + (", ..." if len(names) > 12 else "")


def embedded(value: Any) -> Any:
    """The list or object that a cell spells in JSON; any other value as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        try:
            return from_json(value, allow_inf_nan=False)
        except ValueError:
            return value
    return value


def as_text(value: Any, what: str) -> str:
    """A text, id or label that may have been written as a number."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, list | dict):
        raise ValueError(f"the {what} is {shown(value)}; it must be a string")
    if isinstance(value, float) and value.is_integer():  # as pandas writes whole numbers beside gaps
        if abs(value) > 2**53:
            raise ValueError(f"the {what} {value} is too long a number to keep its digits; put it in quotes")
        return str(int(value))
    return str(value).lower()
