"""The writer of Excel workbooks."""

import tempfile
from collections.abc import Iterator, Sequence

from querist.errors import Invalid, needs
from querist.formats.writers.base import Rows, Types, Writer, as_string


class Xlsx(Writer):
    media_type = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
    suffix = ".xlsx"
    measures = True
    ROWS, COLUMNS, CHARACTERS = 2**20, 2**14, 32_767  # Excel's limits

    @needs("`pip install xlsxwriter`")
    def __init__(self, columns: Sequence[str], types: Types) -> None:
        from xlsxwriter import Workbook

        super().__init__(columns, types)
        self._folder = tempfile.TemporaryDirectory(prefix="querist-")  # also removed if a download breaks off
        self._file = tempfile.TemporaryFile(dir=self._folder.name)  # noqa: SIM115
        self._book = Workbook(
            self._file, {"constant_memory": True, "tmpdir": self._folder.name, "use_zip64": True}
        )
        self._sheet, self._rows = self._book.add_worksheet(), 0
        self._sheet.freeze_panes(1, 0)
        self.write([columns[: self.COLUMNS]])

    def check(self, rows: int, longest_cell: int) -> None:
        for size, most, what in (
            (rows + 1, self.ROWS, "rows"),
            (len(self.columns), self.COLUMNS, "columns"),
            (longest_cell, self.CHARACTERS, "characters in a cell"),
        ):
            if size > most:
                raise Invalid(f"The table has {size:,} {what}, and Excel holds {most:,}. Download it as CSV.")

    def write(self, rows: Rows) -> bytes:
        for row in rows:
            for column, value in enumerate(row):
                if type(value) is float or (type(value) is int and abs(value) < 10**15):
                    self._sheet.write_number(self._rows, column, value)
                elif value is not None:
                    self._write_text(column, as_string(value))
            self._rows += 1
        return b""

    def _write_text(self, column: int, text: str) -> None:
        if len(text) > self.CHARACTERS:
            self.check(0, len(text))
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for its own markup
            self._sheet.write_rich_string(self._rows, column, text[0], text[1], text[2:])
        else:
            self._sheet.write_string(self._rows, column, text)

    def close(self) -> Iterator[bytes]:
        with self._folder, self._file:
            self._book.close()
            self._file.seek(0)
            yield from iter(lambda: self._file.read(2**20), b"")
