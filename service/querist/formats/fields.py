"""From records to documents."""

import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any

from pydantic import ValidationError

from querist.faults import reason
from querist.formats.chats import chat_text
from querist.formats.columns import (
    ADDED,
    LABEL,
    UNNAMED,
    Columns,
    find_columns,
    holds_marks,
    plain,
    unused_text,
)
from querist.formats.labels import LabelReader
from querist.formats.options import ReadOptions
from querist.formats.records import (
    SPREADSHEET_ERRORS,
    Record,
    Records,
    as_text,
    at_row,
    drained,
    embedded,
    listed,
    shown,
)
from querist.formats.references.standard import COLUMNS, StandardFields
from querist.formats.vectors import numeric_columns
from querist.sessions.documents import JOINER, BlankRow, Document, Layout, Placement, names_in
from querist.sessions.markup import plain_text
from querist.sessions.settings import fold
from querist.sessions.uploads import Checked, Placed, check, refusable

_ROLES = {"test": "test", "pool": "pool", "train": "pool"}  # any other value is metadata
_ROUNDED = re.compile(r"[0-9][.,][0-9]+[Ee]\+[0-9]{2}")  # a long number, after a spreadsheet has saved it


@dataclass
class ReadFile:
    documents: list[Document] = field(default_factory=list)
    rows: list[int] = field(default_factory=list)  # of each document in the file, from 1
    empty: int = 0  # rows without text
    notes: list[str] = field(default_factory=list)  # what was left out or is in doubt, for the user
    layout: Layout | None = None
    placements: list[Placement | None] = field(default_factory=list)  # of each document, if there is a layout
    blanks: list[BlankRow] = field(default_factory=list)  # the rows without text, if there is a layout
    name: str = ""  # of the file

    def placed(self) -> Iterator[Placed]:
        return zip(self.rows, self.documents, self.placements or repeat(None), strict=False)

    def class_names(self) -> list[str]:
        """The labels' classes in alphabetical order, each as it is first spelt."""
        names = {fold(name): name for each in reversed(self.documents) for name in names_in(each.label)}
        return [names[folded] for folded in sorted(names)]

    def check(
        self,
        classes: Sequence[str] | None,
        multi_label: bool,
        vectors: bool,
        place: str = "row {}",
        rows: Iterable[Placed] | None = None,
    ) -> Checked:
        """Checks the documents for a session, or else `rows`, which are not all kept in memory."""
        checked = check(rows or self.placed(), classes, multi_label, vectors, place)
        checked.layout, checked.name, checked.notes = self.layout, self.name, self.notes + checked.notes
        checked.empty, checked.blanks = self.empty, {each.key: each.stored() for each in self.blanks}
        return checked

    def check_ahead(self, classes: Sequence[str], multi_label: bool, vectors: bool) -> None:
        """Raises what `check` would, but looks only at the rows that could be refused."""
        check(self.placed() if vectors else refusable(list(self.placed())), classes, multi_label, vectors)


def documents_of(records: Records, options: ReadOptions) -> ReadFile:
    read = ReadFile()
    for row, document, placement in rows_of(records, options, read):
        read.rows.append(row)
        read.documents.append(document)
        read.placements.append(placement)
    return read


def rows_of(records: Records, options: ReadOptions, read: ReadFile) -> Iterator[Placed]:
    """Yields each row's document, and empties `records` as it goes to free their memory.

    The layout, the notes and the rows without text are written to `read`.
    """
    columns = find_columns(records, options)
    others = [name for name in records.columns if name not in columns.used and name not in ADDED]
    numeric = numeric_columns(records, others) if options.vectors and columns.vector is None else {}
    others = [name for name in others if name not in numeric]
    layout = Layout(
        columns=[name for name in records.columns if _comes_back(name, records, columns)],
        text=columns.text,
        id=columns.id,
        labels=columns.labels,
        vector=[columns.vector] if columns.vector else list(numeric),
        derived=[name for name in COLUMNS if records.references and name not in records.columns],
        exported=records.exported or LABEL in columns.labels,
        label_map={} if options.ignore_labels else dict(options.label_map or {}),
    )
    standard = StandardFields(records.columns) if records.references else None
    labels = LabelReader(records, [] if options.ignore_labels else columns.labels, options)
    vectors: Iterator[Any] = zip(*numeric.values(), strict=True)
    read.layout, read.notes = layout, records.notes + _column_notes(records, columns, others, options)
    file, key = _checksum(records, columns), layout.key
    broken = []
    for position, (row, record) in enumerate(drained(records.numbered)):
        try:
            parts = [_text(record.get(name), name, records.verbatim) for name in columns.text]
            if not SPREADSHEET_ERRORS.isdisjoint(parts):
                broken.append(row)
            parts = ["" if part.isspace() or part in SPREADSHEET_ERRORS else part for part in parts]
            vector = next(vectors) if numeric else embedded(_get(record, columns.vector)) or None
            id, label = _id(_get(record, columns.id)), labels.read(record)
            only_a_label = not columns.text and not options.vectors and id
            if vector is None and not any(parts) and not only_a_label:
                read.empty += 1
                if columns.text:
                    apart = {*columns.text, *columns.labels, columns.confidence}
                    own = {k: v for k, v in record.items() if k in apart and v not in (None, "")}
                    blank = Placement(file=file, layout=key, rows={str(position): own})
                    rest = _metadata(record, columns, others, True, records.cells) or {}
                    read.blanks.append(BlankRow(id=id or "", metadata=rest, placement=blank))
                continue
            if vector is None and options.vectors:
                raise ValueError("the vector is missing; the session needs one for every document")
            role = _ROLES.get(fold(str(record.get(columns.role)))) if columns.role else None
            metadata = _metadata(record, columns, others, role is None, records.cells)
            derived = standard.missing_from(record) if standard else {}
            document = Document(
                id=id,
                text=JOINER.join(filter(None, parts)),
                label=label,
                **_confidence(_get(record, columns.confidence)),
                metadata=(metadata or {}) | derived if derived else metadata,
                vector=vector,
                **({"role": role} if role else {}),
            )
        except ValidationError as error:
            first = error.errors()[0]
            raise at_row(row, f"{first['loc'][0]} {shown(first['input'])}: {reason(first)}") from error
        except ValueError as error:
            raise at_row(row, error) from error
        used = filter(None, [*columns.labels, columns.confidence, role and columns.role])
        cells = {name: record[name] for name in used if record.get(name) not in (None, "")}
        # The table returns the cells as they were: with their markup, and empty where a field was derived.
        cells |= {name: None for name in derived if name not in layout.derived}
        cells |= {columns.id: None} if columns.id and not id else {}
        for name, part in zip(columns.text, parts, strict=True):
            if part and part != record[name] and isinstance(record[name], str | list | dict):
                cells[name] = record[name]
        placement = Placement(file=file, layout=key, rows={str(position): cells})
        if len(parts) > 1:
            placement["lengths"] = list(map(len, parts))
        yield row, document, placement
    read.notes += labels.notes()
    if broken:
        read.notes.append(
            f"A spreadsheet's error stands in place of a text, first in row {broken[0]}, and was read as "
            f"no text ({len(broken):,} of them)."
        )


def _get(record: Record, column: str | None) -> Any:
    return None if column is None else record.get(column)


def _text(cell: Any, column: str, verbatim: bool) -> str:
    """The words of a text cell: a conversation's messages, or a string without its markup."""
    structured = cell.startswith("[") if isinstance(cell, str) else isinstance(cell, list | dict)
    if verbatim:
        return as_text(cell, "text")
    chat = chat_text(cell, plain(column)) if structured else None
    return plain_text(as_text(cell, "text") if chat is None else chat)


def _confidence(value: Any) -> dict[str, Any]:
    """The document's field, if the cell is filled. Spreadsheets may write 0.8 as "0,8" or "80%"."""
    if not (text := as_text(value, "confidence").strip().replace(",", ".")):
        return {}
    try:
        return {"confidence": float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)}
    except ValueError:
        raise ValueError(f"the confidence {shown(value)} is not a number from 0 to 1") from None


def _id(value: Any) -> str | None:
    id = as_text(value, "id")
    if _ROUNDED.fullmatch(id) or id in SPREADSHEET_ERRORS:
        raise ValueError(
            f"a spreadsheet has turned the id into {id}; format that column as text and fill it again, "
            "or use no id column"
        )
    return id or None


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


def _comes_back(name: str, records: Records, columns: Columns) -> bool:
    """Whether the column has a place in the session's table."""
    if name in ADDED or name == columns.metadata:
        return False
    return not name.startswith(UNNAMED) or any(records.values(name))


def _checksum(records: Records, columns: Columns) -> str:
    """Tells one upload's rows from another's, by their cells and the columns that were used."""
    checksum = zlib.crc32(repr((records.columns, columns.text, columns.id)).encode(errors="replace"))
    for _, record in records.numbered:
        checksum = zlib.crc32("\0".join(map(str, record.values())).encode(errors="replace"), checksum)
    return f"{len(records.numbered):x}-{checksum:08x}"


def _column_notes(records: Records, columns: Columns, others: list[str], options: ReadOptions) -> list[str]:
    notes = []
    if columns.text and not records.text and (unused := unused_text(others, options)):
        notes.append(f"The text is from {listed(columns.text)}, and {listed(unused)} was kept as metadata.")
    if added := [name for name in records.columns if name in ADDED and name not in columns.used]:
        notes.append(f"Querist's own columns {listed(added)} were left out.")
    if not (columns.labels or options.ignore_labels or options.label_column or records.references):
        marked = [name for name in others if holds_marks(records, name) and any(records.values(name))]
        if len(marked) > 1:
            notes.append(
                f"The columns {listed(marked)} say only yes or no, and were not read as labels. If each is "
                "a class, choose them all as label columns."
            )
    return notes
