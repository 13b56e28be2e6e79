"""XLSX workbooks, read as a stream: a small file can describe a huge sheet."""

import datetime
import io
import re
import warnings
from collections.abc import Iterator
from itertools import islice
from typing import Any

from querist.errors import Invalid, QueristError
from querist.formats.formulas import unescape
from querist.formats.header import SAMPLE_ROWS, Row, find_header
from querist.formats.options import ReadOptions
from querist.formats.records import Records
from querist.formats.tables import records_of
from querist.formats.unpack import check_size

warnings.filterwarnings("ignore", module=r"openpyxl\.")  # about styles and extensions, which hold no text

_SHEET_ROWS = 2**20  # Excel's limit
_CELL_BYTES = 8


def read_workbook(data: bytes, options: ReadOptions) -> Records:
    """The visible sheet with the likeliest header, or the first of equals; people keep notes on others."""
    from openpyxl import load_workbook

    try:
        workbook = load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
        found = [
            (header, sheet)
            for sheet in workbook.worksheets
            if sheet.sheet_state == "visible"
            and (header := find_header(list(islice(_rows(sheet, options), SAMPLE_ROWS)), options))
        ]
        if not found:
            return Records([], [])
        header, sheet = max(found, key=lambda each: (each[0].has_text, each[0].known))
        return records_of(_rows(sheet, options), header, options)
    except QueristError:
        raise
    except Exception as error:  # openpyxl has no one error for a damaged file
        raise Invalid(f"the workbook is damaged ({error}); open it and save it again") from error


def _rows(sheet: Any, options: ReadOptions) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs declare them wrong
    size = 0
    for cells in islice(sheet.rows, _SHEET_ROWS):
        row = ["" if cell.value is None else _as_shown(cell) for cell in cells]
        size += _CELL_BYTES * len(row) + sum(map(len, row))
        check_size(size, options.max_bytes)
        yield row


def _as_shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        return unescape(re.sub("_x000D_\n?", "\n", value))
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        padded = not cell.number_format.strip("0")  # the format 000 shows 7 as 007
        return str(int(value)).zfill(len(cell.number_format) if padded else 0)
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return str(value)
