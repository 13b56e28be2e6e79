"""From records to documents."""

import re
from collections.abc import Iterator
from dataclasses import astuple
from typing import Any

from pydantic import ValidationError

from querist.formats.columns import Columns, find_columns
from querist.formats.options import ReadOptions
from querist.formats.records import Record, Records, at_row, embedded, shown
from querist.formats.vectors import numeric_columns
from querist.sessions.documents import Document, Label
from querist.sessions.settings import fold

_ROLES = {"test": "test", "pool": "pool", "train": "pool"}  # any other value is metadata


def documents_of(records: Records, options: ReadOptions) -> Iterator[tuple[int, Document | None]]:
    """Each row's number and its document, or None for a row without text."""
    columns = find_columns(records.columns, options)
    taken = set(astuple(columns))
    vectors: Iterator[Any] | None = None
    if options.vectors and columns.vector is None:
        numeric = numeric_columns(records, (name for name in records.columns if name not in taken))
        vectors = zip(*numeric.values(), strict=True)
        taken |= numeric.keys()
    others = [name for name in records.columns if name not in taken]
    label_column = None if options.ignore_labels else columns.label
    multi_label = options.multi_label
    if multi_label is None:
        multi_label = _has_several(records, label_column)

    for row, record in records.numbered:
        try:
            text = _scalar(_get(record, columns.text), "text")
            vector = next(vectors) if vectors else embedded(_get(record, columns.vector)) or None
            if vector is None and (not text or text.isspace()):
                yield row, None
                continue
            if vector is None and options.vectors:
                raise ValueError("the vector is missing; the session needs one for every document")
            role = _ROLES.get(fold(str(_get(record, columns.role))))
            document = Document(
                id=_scalar(_get(record, columns.id), "id") or None,
                text=text,
                label=_label(_get(record, label_column), multi_label, records.cells),
                role="test" if role == "test" else "pool",
                metadata=_metadata(record, columns, others, role is None, records.cells),
                vector=vector,
            )
        except ValidationError as error:
            first = error.errors()[0]
            raise at_row(row, f"{first['loc'][0]} {shown(first['input'])}: {first['msg']}") from error
        except ValueError as error:
            raise at_row(row, error) from error
        yield row, document


def _get(record: Record, column: str | None) -> Any:
    return None if column is None else record.get(column)


def _scalar(value: Any, what: str) -> str:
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


def _has_several(records: Records, column: str | None) -> bool:
    """In JSON, lists of one say nothing: the annotation tools write those for single labels too."""
    labels = (embedded(_get(record, column)) for _, record in records.numbered)
    return any(isinstance(label, list) and (records.cells or len(label) > 1) for label in labels)


def _label(value: Any, multi_label: bool, cell: bool) -> Label | None:
    if value is None or (isinstance(value, str) and not value.strip()):
        return None
    if cell and multi_label and isinstance(value, str):
        value = embedded(value)
        if isinstance(value, str):
            value = _typed_list(value)
    listed = value if isinstance(value, list) else [value]
    names = [name for each in listed if (name := _scalar(each, "label").strip())]
    if multi_label:
        return names
    if len(names) > 1:
        raise ValueError(f"it has the labels {shown(names)}; keep one, or use a multi-label session")
    return names[0] if names else None


def _typed_list(cell: str) -> list[str]:
    """`a; b`, `a|b`, `a, b`, or `['a', 'b']` as pandas writes it."""
    if re.fullmatch(r"\[('[^']*',? ?)+\]", cell.strip()):
        return re.findall(r"'([^']*)'", cell)
    return cell.split(next((mark for mark in ";|" if mark in cell), ","))


def _metadata(
    record: Record, columns: Columns, others: list[str], keep_role: bool, cells: bool
) -> Record | None:
    """The other columns, and what a `metadata` column holds."""
    metadata = {name: record[name] for name in others if name in record}
    if keep_role and columns.role is not None and columns.role in record:
        metadata[columns.role] = record[columns.role]
    if cells:
        metadata = {name: value for name, value in metadata.items() if str(value).strip()}
    if columns.metadata is not None and (own := embedded(record.get(columns.metadata))) not in (None, ""):
        metadata |= own if isinstance(own, dict) else {columns.metadata: own}
    return metadata or None
