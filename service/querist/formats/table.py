"""Tables with a label on every row: stored documents as the rows of their files again, or a file itself."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from querist.formats.columns import ACCEPTED, ADDED, LABEL, OUTCOME, PROBABILITY
from querist.formats.label_columns import LabelColumns, renamed
from querist.formats.records import Record, Records
from querist.formats.writers import STRINGS, WRITERS, CellType, type_of
from querist.sessions.documents import JOINER, Label, Layout
from querist.sessions.votes import HUMAN, Origin

MOST_COLUMNS = 1_000  # for metadata that no file's header names; the rest shares one column
_NO_FILE = Layout(columns=["id", "text"], text=["text"], id="id")
_ONE_ROW: dict[str, Record] = {"0": {}}
_TESTS_BEGIN = 2**40  # in the order of arrival, after every pool row
_PAGE = 5_000


class Outcome(NamedTuple):
    """The cells that Querist adds to a row of a file that it predicts."""

    label: Label | None = None
    source: str | None = None  # person, import, model or weak
    probability: float | None = None  # only the model has one

    @classmethod
    def given(cls, label: Label, origin: Origin) -> "Outcome":
        return cls(label, "person" if origin in HUMAN else origin)

    @classmethod
    def predicted(cls, label: Label, probabilities: Mapping[str, float]) -> "Outcome":
        """With several classes, the probability is that of the least certain yes or no."""
        if isinstance(label, str):
            return cls(label, "model", round(probabilities[label], 4))
        certainty = min(p if name in label else 1 - p for name, p in probabilities.items())
        return cls(label, "model", round(certainty, 4))


def added_types(multi_label: bool) -> dict[str, set[CellType]]:
    """The types of the columns that Querist adds, where they are not text."""
    return {LABEL: {STRINGS if multi_label else str}, PROBABILITY: {float}, ACCEPTED: {bool}}


def file_with_labels(records: Records, outcomes: Sequence[Outcome], format: str) -> Iterator[bytes]:
    columns = [name for name in records.columns if name not in ADDED]
    types = {name: set(map(type_of, records.values(name))) for name in columns}
    types |= added_types(any(isinstance(each.label, list) for each in outcomes))
    writer = WRITERS[format]([*columns, *OUTCOME], types)
    writer.check(len(outcomes), 0)
    for start in range(0, len(outcomes), _PAGE):
        page = zip(records.numbered[start : start + _PAGE], outcomes[start : start + _PAGE], strict=True)
        yield writer.write([[*map(record.get, columns), *outcome] for (_, record), outcome in page])
    yield from writer.close()


class Line(NamedTuple):
    """A row of the table. Lines sort in upload order."""

    upload: int
    position: int  # in its file
    row: int | None  # of its document, or of the one that is screened in its place; None if it has no text
    id: str = ""  # of a duplicate; for a row without text, its key
    duplicate_of: str | None = None


class Table:
    """The columns and the order of a session's table, from one pass over its documents."""

    def __init__(self, layouts: Iterable[Layout], measure: bool, former: Mapping[str, str] = {}) -> None:
        """`measure` asks for `types` and `longest`, which take a look at every cell.

        `former` gives the present name for each folded name that a class had before.
        """
        self.lines: list[Line] = []
        self.columns: list[str] = []
        self.types: dict[str, set[CellType]] = defaultdict(set)  # of the values in each column
        self.longest = 0  # characters in a cell
        self.has_duplicates = False
        self._layouts = {layout.key: layout for layout in layouts}
        self._measure = measure
        self._shapes: set[tuple[str, ...]] = set()  # a layout's key, and the names in metadata
        self._columns: dict[str, None] = {}
        self._others: dict[str, None] = {}
        self._files: dict[str, list[Line]] = defaultdict(list)  # by checksum; "" holds what came as JSON
        self._blanks: dict[str, Record] = {}
        self._label_columns = LabelColumns(former) if former else None
        self._renames: dict[str, dict[str, str]] = {}

    def survey(self, row: int, document: Record) -> None:
        arrived = 2 * row if row >= 0 else _TESTS_BEGIN - row
        self._survey(document, Line(arrived, 0, row))
        for duplicate in document.get("duplicates", ()):
            self.has_duplicates = True
            self._survey(duplicate, Line(arrived, 0, row, duplicate["id"], document["id"]))

    def survey_blanks(self, blanks: dict[str, Record]) -> None:
        """Takes the rows without text, by their keys."""
        self._blanks = blanks
        for key in sorted(blanks):
            self._survey(blanks[key], Line(0, 0, None, key))

    def close(self) -> None:
        """Ends the survey. A file stands where its earliest record arrived."""
        groups = [[line] for line in self._files.pop("", [])] + list(self._files.values())
        for upload, lines in enumerate(sorted(groups, key=lambda lines: min(each.upload for each in lines))):
            self.lines += (Line(upload, *line[1:]) for line in sorted(lines, key=attrgetter("position")))
        self._files.clear()
        self.columns = list(self._columns | self._others)
        self._renames = self._label_columns.mixed() if self._label_columns else {}
        for column in self._renames:
            self.types[column].add(str)

    def _survey(self, record: Record, line: Line) -> None:
        # A record that did not take the next pool row says how many there were when it came.
        arrived = 2 * record["arrived"] - 1 if "arrived" in record else line.upload
        file, key, rows = "", "", _ONE_ROW
        if placement := record.get("placement"):
            file, key, rows = placement["file"], placement["layout"], placement["rows"] or rows
        layout = self._layouts.get(key, _NO_FILE)
        if is_new := (shape := (key, *record["metadata"])) not in self._shapes:
            self._shapes.add(shape)
            self._columns |= dict.fromkeys(layout.columns)
        for position, cells in rows.items():
            self._files[file].append(Line(arrived, int(position), *line[2:]))
            if is_new or self._measure or not cells.keys() <= self._columns.keys():
                self._look_at(self._cells(record, int(position)))
            if self._label_columns and len(layout.labels) == 1 and layout.labels[0] in cells:
                self._label_columns.see(layout.labels[0], file, cells[layout.labels[0]])

    def _look_at(self, cells: Record) -> None:
        for name, value in cells.items():
            if name not in self._columns and name not in self._others:
                if len(self._others) >= MOST_COLUMNS:
                    name, value = "metadata", {name: value}
                self._others[name] = None
            if type(value) is not str:
                self.types[name].add(type_of(value))
                continue
            self.types[name].add(str)
            if len(value) > self.longest:
                self.longest = len(value)

    def cells(self, line: Line, documents: Mapping[int, Record]) -> list[Any] | None:
        """In the order of `columns`. None if the line's record is no longer among `documents`."""
        record = self._blanks[line.id] if line.row is None else documents.get(line.row)
        if record and line.duplicate_of:
            record = next((each for each in record.get("duplicates", ()) if each["id"] == line.id), None)
        if not record:
            return None
        cells = self._cells(record, line.position)
        for column, names in self._renames.items():
            cells[column] = renamed(cells.get(column), names)
        if len(self._others) > MOST_COLUMNS:
            rest = {k: v for k, v in cells.items() if k not in self._columns and k not in self._others}
            cells["metadata"] = rest or cells.get("metadata")
        return list(map(cells.get, self.columns))

    def _cells(self, document: Record, position: int) -> Record:
        placement = document.get("placement") or {}
        layout = self._layouts.get(placement.get("layout", ""), _NO_FILE)
        cells: Record = {layout.id: document["id"] or None} if layout.id else {}
        text, start = document["text"], 0
        if len(layout.text) > 1 and "lengths" in placement:
            for name, length in zip(layout.text, placement["lengths"], strict=False):
                cells[name] = text[start : start + length] or None
                start += length and length + len(JOINER)
        elif layout.text:
            cells[layout.text[0]] = text or None
        if (vector := document["vector"]) and layout.vector:
            spread = isinstance(vector, list) and len(vector) == len(layout.vector)
            cells |= zip(layout.vector, vector if spread else [vector], strict=False)
        for name, value in document["metadata"].items():
            if name not in layout.derived:
                cells[f"metadata.{name}" if name in cells or name in ADDED else name] = value
        return cells | placement["rows"].get(str(position), {}) if placement else cells
