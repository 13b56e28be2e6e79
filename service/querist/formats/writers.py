"""Writing a table as CSV, XLSX, Parquet or JSON Lines, a page of rows at a time."""

import io
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Any, ClassVar, Literal

import orjson

from querist.errors import Invalid
from querist.formats.export import csv_header, csv_rows

TableFormat = Literal["csv", "xlsx", "parquet", "jsonl"]
Rows = Sequence[Sequence[Any]]


class Writer:
    media_type: ClassVar[str]
    measures: ClassVar[bool] = False  # whether it needs the types and lengths of the cells beforehand

    def __init__(self, columns: Sequence[str], types: Mapping[str, set[type]]) -> None:
        """`types` are those of each column's values."""
        self.columns = columns

    def check(self, rows: int, longest_cell: int) -> None:
        """Refuses a table that the format would cut short."""

    def write(self, rows: Rows) -> bytes:
        raise NotImplementedError

    def close(self) -> Iterator[bytes]:
        yield self.write([])


class Csv(Writer):
    media_type = "text/csv; charset=utf-8"
    _begun = False

    def write(self, rows: Rows) -> bytes:
        head, self._begun = b"" if self._begun else csv_header(self.columns), True
        return head + csv_rows(rows)


class JsonLines(Writer):
    media_type = "application/x-ndjson"

    def write(self, rows: Rows) -> bytes:
        records = (dict(zip(self.columns, row, strict=True)) for row in rows)
        return b"".join(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE) for record in records)


class Xlsx(Writer):
    media_type = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
    measures = True
    ROWS, COLUMNS, CHARACTERS = 2**20, 2**14, 32_767  # Excel's limits

    def __init__(self, columns: Sequence[str], types: Mapping[str, set[type]]) -> None:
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
                    self._write_text(column, _as_string(value))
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


class Parquet(Writer):
    media_type = "application/vnd.apache.parquet"
    measures = True

    def __init__(self, columns: Sequence[str], types: Mapping[str, set[type]]) -> None:
        import pyarrow
        from pyarrow import parquet

        super().__init__(columns, types)
        typed = {bool: pyarrow.bool_(), int: pyarrow.int64(), float: pyarrow.float64()}
        kinds = [types.get(name, set()) - {type(None)} for name in columns]
        # A column of mixed or nested values holds their JSON.
        self._typed = [len(kind) == 1 and kind <= typed.keys() for kind in kinds]
        self._schema = pyarrow.schema(
            (name, typed[next(iter(kind))] if plain else pyarrow.string())
            for name, kind, plain in zip(columns, kinds, self._typed, strict=True)
        )
        self._sink = _Drained()
        self._writer = parquet.ParquetWriter(self._sink, self._schema)

    def write(self, rows: Rows) -> bytes:
        import pyarrow

        if rows:
            columns = [
                values if typed else [None if each is None else _as_string(each) for each in values]
                for values, typed in zip(zip(*rows, strict=True), self._typed, strict=True)
            ]
            self._writer.write_table(pyarrow.table(columns, schema=self._schema))
        return self._sink.drain()

    def close(self) -> Iterator[bytes]:
        self._writer.close()
        yield self._sink.drain()


class _Drained(io.BytesIO):
    def drain(self) -> bytes:
        written = self.getvalue()
        self.seek(0)
        self.truncate()
        return written


WRITERS: dict[str, type[Writer]] = {"csv": Csv, "xlsx": Xlsx, "parquet": Parquet, "jsonl": JsonLines}


def format_of(path: PurePath) -> str:
    """The table format that a file's name asks for."""
    if (name := path.suffix.lower().removeprefix(".")) not in WRITERS:
        raise Invalid(f"Querist does not write {path.name!r}; name the file .csv, .xlsx, .parquet or .jsonl.")
    return name


def type_of(value: Any) -> type:
    """As a writer needs to know it: a whole number beyond Parquet's range counts as text."""
    return str if type(value) is int and not -(2**63) <= value < 2**63 else type(value)


def _as_string(value: Any) -> str:
    return value if isinstance(value, str) else orjson.dumps(value).decode()
