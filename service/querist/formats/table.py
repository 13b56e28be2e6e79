"""Tables with a label on every row: stored documents as the rows of their files again, or a file itself."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from querist.formats.columns import ADDED
from querist.formats.records import Record, Records
from querist.formats.writers import STRINGS, WRITERS, CellType, type_of
from querist.sessions.documents import JOINER, Label, Layout
from querist.sessions.votes import HUMAN, Origin

MOST_COLUMNS = 1_000  # for metadata that no file's header names; the rest shares one column
_NO_FILE = Layout(columns=["id", "text"], text=["text"], id="id")
_PAGE = 5_000


class Outcome(NamedTuple):
    """The cells that Querist adds to a row."""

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
    return {"querist_label": {STRINGS if multi_label else str}, "querist_probability": {float}}


def file_with_labels(records: Records, outcomes: Sequence[Outcome], format: str) -> Iterator[bytes]:
    columns = [name for name in records.columns if name not in ADDED]
    types = {name: set(map(type_of, records.values(name))) for name in columns}
    types |= added_types(any(isinstance(each.label, list) for each in outcomes))
    writer = WRITERS[format]([*columns, *ADDED[: len(Outcome._fields)]], types)
    writer.check(len(outcomes), 0)
    for start in range(0, len(outcomes), _PAGE):
        page = zip(records.numbered[start : start + _PAGE], outcomes[start : start + _PAGE], strict=True)
        yield writer.write([[*map(record.get, columns), *outcome] for (_, record), outcome in page])
    yield from writer.close()


class Line(NamedTuple):
    """A row of the table. Lines sort in upload order."""

    upload: int
    position: int  # in its file
    row: int  # of the document


class Table:
    """The columns and the order of a session's table, from one pass over its documents."""

    def __init__(self, layouts: Iterable[Layout], measure: bool) -> None:
        """`measure` asks for `types` and `longest`, which take a look at every cell."""
        self.lines: list[Line] = []
        self.types: dict[str, set[CellType]] = defaultdict(set)  # of the values in each column
        self.longest = 0  # characters in a cell
        self._layouts = {layout.key: layout for layout in layouts}
        self._measure = measure
        self._shapes: set[tuple[str, ...]] = set()  # a layout's key, and the names in metadata
        self._columns: dict[str, None] = {}
        self._others: dict[str, None] = {}
        self._uploads: dict[str, int] = {}

    @property
    def columns(self) -> list[str]:
        return list(self._columns | self._others)

    def survey(self, row: int, document: Record) -> None:
        upload, key, positions = len(self.lines), "", ["0"]
        if placement := document.get("placement"):
            upload = self._uploads.setdefault(placement["file"], upload)
            key, positions = placement["layout"], placement["rows"] or positions
        if is_new := (shape := (key, *document["metadata"])) not in self._shapes:
            self._shapes.add(shape)
            self._columns |= dict.fromkeys(self._layouts.get(key, _NO_FILE).columns)
        for position in map(int, positions):
            self.lines.append(Line(upload, position, row))
            if is_new or self._measure or len(positions) > 1:
                self._look_at(self._cells(document, position))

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

    def cells(self, document: Record, position: int, columns: list[str]) -> list[Any]:
        cells = self._cells(document, position)
        if len(self._others) > MOST_COLUMNS:
            rest = {k: v for k, v in cells.items() if k not in self._columns and k not in self._others}
            cells["metadata"] = rest or cells.get("metadata")
        return list(map(cells.get, columns))

    def _cells(self, document: Record, position: int) -> Record:
        placement = document.get("placement") or {}
        layout = self._layouts.get(placement.get("layout", ""), _NO_FILE)
        cells: Record = {layout.id: document["id"]} if layout.id else {}
        text, start = document["text"], 0
        if len(layout.text) > 1 and "lengths" in placement:
            for name, length in zip(layout.text, placement["lengths"], strict=False):
                cells[name] = text[start : start + length] or None
                start += length and length + len(JOINER)
        elif layout.text:
            cells[layout.text[0]] = text
        if (vector := document["vector"]) and layout.vector:
            spread = isinstance(vector, list) and len(vector) == len(layout.vector)
            cells |= zip(layout.vector, vector if spread else [vector], strict=False)
        for name, value in document["metadata"].items():
            if name not in layout.derived:
                cells[f"metadata.{name}" if name in cells or name in ADDED else name] = value
        return cells | placement["rows"].get(str(position), {}) if placement else cells
