"""What a user may say about a file, and what its session tells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from querist.sessions.documents import Layout

NO_COLUMN = "-"  # as a column's name: the file has no such column, whatever its header says
Names = str | Sequence[str] | None


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    text_column: Names = None  # None finds columns by their usual names; several are joined
    id_column: str | None = None
    label_column: Names = None  # several: a column for each class
    confidence_column: str | None = None  # of weak or unverified labels
    sheet: Names = None  # None reads the likeliest sheet, and those with the same columns
    header: bool | None = None  # None: true, unless the text column is given by its number
    encoding: str | None = None  # None detects it
    ignore_labels: bool = False
    label_map: Mapping[str, str | None] | None = None  # a label of the file -> its class, or None to drop it
    # From the session
    classes: Sequence[str] = ()
    former_classes: Mapping[str, str] = field(default_factory=dict)  # a folded earlier name -> the class
    sought: str | None = None  # the class that the `find` setting looks for
    multi_label: bool | None = None  # None: true if any row has several labels
    vectors: bool = False  # read a `vector` field, or else the numeric columns; text is then optional
    layouts: Sequence[Layout] = ()  # of earlier files, newest first
    text_optional: bool = False  # ids and labels are enough, as the documents are there already
    # Limits
    max_bytes: int | None = None  # after gunzip or unzip
    max_rows: int | None = None
    max_values: int | None = None  # cells of a table, or values in JSON


def as_list(names: Names) -> list[str]:
    return [name for name in ([names] if isinstance(names, str) else names or ()) if name]
