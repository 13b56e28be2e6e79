"""Details of XLSX cells that calamine does not report: formulas, leading zeros, long numbers."""

import io
import re
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

from querist.errors import Invalid, TooLarge

# A cell with a formula or a number: its column, row, attributes, formula and saved value
_CELL = re.compile(
    rb'<(?:\w+:)?c (?=[^>]*?\br="([A-Z]+)([0-9]+)")(?![^>]*\bt="(?:s|str|inlineStr)")([^>]*)(?<!/)>\s*'
    rb"(<(?:\w+:)?f\b(?:[^>]*/>|[^<]*<[^>]*>))?\s*(?:<(?:\w+:)?v>([^<]*))?"
)
_FILLED = re.compile(rb' r="([A-Z]+)([0-9]+)"[^>]*(?<!/)>')
_EXACT_DIGITS = 15  # of a spreadsheet's number
UNCALCULATED = (
    "holds a formula that was never calculated; open the workbook in a spreadsheet and save it again"
)


def parts_of(workbook: bytes) -> list[str]:
    return zipfile.ZipFile(io.BytesIO(workbook)).namelist() if workbook.startswith(b"PK") else []


class Details:
    def __init__(self, data: bytes) -> None:
        self._zip = zipfile.ZipFile(io.BytesIO(data))
        book, links = self._parse("xl/workbook.xml"), self._parse("xl/_rels/workbook.xml.rels")
        targets = {link.get("Id"): link.get("Target", "") for link in links}
        self._parts = {
            sheet.get("name"): "xl/" + targets[value].removeprefix("/").removeprefix("xl/")
            for sheet in book.iterfind("{*}sheets/*")
            for name, value in sheet.items()
            if name.endswith("}id")
        }
        # Programs that write formulas without running them save 0, and ask for a calculation on opening.
        self._zero_is_no_value = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
        styles = self._parse("xl/styles.xml")
        codes = {each.get("numFmtId"): each.get("formatCode", "") for each in styles.iterfind("{*}numFmts/*")}
        formats = (codes.get(each.get("numFmtId"), "") for each in styles.iterfind("{*}cellXfs/*"))
        self._widths = {b"%d" % n: len(code) for n, code in enumerate(formats) if re.fullmatch("00+", code)}

    def check_extent(self, sheet: str, most_cells: int) -> None:
        """Refuses a sheet that is too large. calamine allocates every cell up to the last filled one."""
        columns: dict[bytes, bytes] = {}
        row = b"0"
        for cell in _FILLED.finditer(self._zip.read(self._parts[sheet])):
            columns[cell[1]] = row = cell[2]
        widest = max(columns, key=_number_of, default=b"")
        if int(row) * _number_of(widest) > most_cells:
            raise TooLarge(
                f"the sheet {sheet!r} reaches down to row {int(row)} and out to cell "
                f"{(widest + columns[widest]).decode()}, which makes over {most_cells:,} cells; "
                "delete stray cells, or split it"
            )

    def whole_numbers(self, sheet: str) -> Iterator[tuple[int, int, str]]:
        """The row, column and digits of each number that is shown as 007 or is too long for a float.

        Raises at a formula that was never calculated.
        """
        for cell in _CELL.finditer(self._zip.read(self._parts[sheet])):
            column, row, attributes, formula, value = cell.groups()
            if formula and (not value or (value == b"0" and self._zero_is_no_value)):
                raise Invalid(f"cell {(column + row).decode()} of the sheet {sheet!r} {UNCALCULATED}")
            if value and value.isdigit():
                style = re.search(rb'\bs="([0-9]+)"', attributes) if self._widths else None
                width = self._widths.get(style[1], 0) if style else 0
                if width or len(value) > _EXACT_DIGITS:
                    yield int(row) - 1, _number_of(column) - 1, value.decode().zfill(width)

    def _parse(self, part: str) -> ElementTree.Element:
        return ElementTree.fromstring(self._zip.read(part) if part in self._zip.namelist() else "<none/>")


def _number_of(column: bytes) -> int:
    """1 for A, 27 for AA."""
    return sum((letter - ord("A") + 1) * int(26**n) for n, letter in enumerate(reversed(column)))
