"""What a user may say about a file."""

from dataclasses import dataclass

NO_COLUMN = "-"  # as a column's name: the file has no such column, whatever its header says


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    text_column: str | None = None  # None finds a column by its usual names
    id_column: str | None = None
    label_column: str | None = None
    ignore_labels: bool = False
    multi_label: bool | None = None  # None: true if any row has a list of several labels
    vectors: bool = False  # read a `vector` field, or else the numeric columns; text is then optional
    max_bytes: int | None = None  # after gunzip or unzip
    max_rows: int | None = None
    encoding: str | None = None  # None detects it
