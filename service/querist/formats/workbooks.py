"""Workbooks: XLSX, XLS, XLSB and ODS."""

import datetime
import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from querist.errors import Invalid, QueristError
from querist.formats.columns import plain
from querist.formats.formulas import unescape
from querist.formats.header import SAMPLE_ROWS, Header, Row, find_header
from querist.formats.options import ReadOptions, as_list
from querist.formats.records import Records, RowOf, check_counts, check_size, listed
from querist.formats.tables import records_of
from querist.formats.unpack import unsupported
from querist.formats.xlsx import UNCALCULATED, Details, parts_of

_CELL_BYTES = 8
# The most cells of a sheet, empty ones included, when the options set no limit. calamine needs 3 GB for them.
_MOST_CELLS = 100_000_000


class _Table(NamedTuple):
    sheet: CalamineSheet
    header: Header
    names: set[str]


def read_workbook(data: bytes, options: ReadOptions) -> Records:
    try:
        return _read(data, options)
    except (QueristError, MemoryError):
        raise
    except BaseException as error:  # a panic in calamine's Rust code does not derive from Exception
        if isinstance(error, KeyboardInterrupt | SystemExit):
            raise
        if not data.startswith(b"PK"):
            raise unsupported(
                "a .doc or .msg file, or an .xls, .xlsx or .docx file that is locked or damaged"
            ) from error
        raise Invalid(f"the workbook is damaged ({error}); open it and save it again") from error


def _read(data: bytes, options: ReadOptions) -> Records:
    _refuse_uncalculated_ods(data)
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = {each.name: each.visible for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet}
    named = [_named(name, list(sheets)) for name in as_list(options.sheet)]
    tables, details = {}, Details(data) if "xl/workbook.xml" in parts_of(data) else None
    for name in named or sheets:
        if details:
            details.check_extent(name, options.max_values or _MOST_CELLS)
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        sample = list(islice(_rows(sheet, {}, options), SAMPLE_ROWS))
        if header := find_header(sample, options):
            tables[name] = _Table(sheet, header, set(map(plain, sample[header.position])) - {""})
    visible = {name: table for name, table in tables.items() if sheets[name] == SheetVisibleEnum.Visible}
    used = list(tables) if named else _likeliest(visible)

    whole = Records([], [], cells=True, sheets=list(sheets), sheets_used=used)
    spellings: dict[str, str] = {}
    for name in used:
        numbers: dict[int, dict[int, str]] = defaultdict(dict)
        for row, column, digits in details.whole_numbers(name) if details else ():
            numbers[row][column] = digits
        part = records_of(_rows(tables[name].sheet, numbers, options), tables[name].header, options)
        if len(used) > 1:  # columns go by the spelling of the first sheet that has them
            same = {column: spellings.get(plain(column), column) for column in part.columns}
            spellings = {plain(column): column for column in reversed(part.columns)} | spellings
            part.columns = list(same.values())
            part.numbered = [
                (RowOf.at(number, f"sheet {name!r}"), {same[key]: value for key, value in record.items()})
                for number, record in part.numbered
            ]
        whole.numbered += part.numbered
        whole.columns = list(dict.fromkeys(whole.columns + part.columns))
        whole.notes += part.notes
        whole.header = part.header
        check_counts(len(whole.numbered), len(whole.numbered) * len(whole.columns), options)
    if len(used) > 1 and not named:
        whole.notes.append(f"The sheets {listed(used)} have the same columns, and were read as one table.")
    if left := [name for name in tables if name not in used]:
        whole.notes.append(f"Only {listed(used)} was read, and not the other sheets: {listed(left)}.")
    return whole


def _refuse_uncalculated_ods(data: bytes) -> None:
    if "content.xml" in parts_of(data):
        content = zipfile.ZipFile(io.BytesIO(data)).read("content.xml")
        if re.search(rb"<table:table-cell(?=[^>]* table:formula=)(?![^>]*value-type=)[^>]*/>", content):
            raise Invalid(f"a cell {UNCALCULATED}")


def _named(wanted: str, sheets: list[str]) -> str:
    matches = [wanted] if wanted in sheets else [name for name in sheets if plain(name) == plain(wanted)]
    if len(matches) != 1:
        raise Invalid(f"the sheet {wanted!r} is not one of {listed(sheets)}; check its spelling")
    return matches[0]


def _likeliest(tables: dict[str, _Table]) -> list[str]:
    """The sheet with the likeliest header, and those with the same columns. People keep notes on others."""
    if not tables:
        return []
    best = max(
        tables.values(), key=lambda table: (table.header.has_text, table.header.known, table.sheet.height)
    )
    return [name for name, table in tables.items() if table.names == best.names]


def _rows(sheet: CalamineSheet, numbers: dict[int, dict[int, str]], options: ReadOptions) -> Iterator[Row]:
    """The cells as a spreadsheet shows them, from A1. `numbers` has exact digits by row and column."""
    if sheet.start is None:
        return
    size, margin = 0, [""] * sheet.start[1]
    rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
    for number, cells in enumerate(rows):
        row = margin + list(map(_as_shown, cells))
        for column, digits in numbers.get(number, {}).items():
            row[column] = digits
        size += _CELL_BYTES * len(row) + sum(map(len, row))
        check_size(size, options.max_bytes)
        yield row


def _as_shown(value: Any) -> str:
    if isinstance(value, str):
        return unescape(value.replace("\r\n", "\n"))
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):  # a spreadsheet shows 15 digits; from 1E+15 on, some are lost
        return f"{value:.15G}" if abs(value) < 1e15 else f"{value:.14E}"
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return value.value if isinstance(value, CellError) else str(value)
