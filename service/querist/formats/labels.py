"""Labels as people and tools write them, turned into class names."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from querist.formats.columns import NO, YES, mark, plain
from querist.formats.options import ReadOptions
from querist.formats.records import SPREADSHEET_ERRORS, Record, Records, as_text, embedded, shown
from querist.sessions.documents import Label
from querist.sessions.settings import fold

_NEVER_A_CLASS = set(map(fold, SPREADSHEET_ERRORS))  # unless the session has it
_NO_LABEL = {"-1", "nan", "na", "n/a", "null", "\\n", *_NEVER_A_CLASS}  # once the classes are known
_QUOTED = r"""'([^']*)'|"([^"]*)\""""


class LabelReader:
    """Reads the label columns of one file. A spelling that is a class always stands as it is."""

    def __init__(self, records: Records, columns: Sequence[str], options: ReadOptions) -> None:
        self._columns, self._cells = columns, records.cells
        self._classes = set(map(fold, options.classes))
        self._numbers = {_whole(name): name for name in options.classes}
        self._map: dict[str, str | None] = dict(options.former_classes)
        self._map |= records.label_map if columns == [records.label] else {}
        self._map |= _remembered(columns, options)
        self._map |= {fold(old): new for old, new in (options.label_map or {}).items()}
        values = records.values(columns[0]) if len(columns) == 1 else ()
        self._written = {fold(value) for value in values if isinstance(value, str)}
        self._one_hot = len(columns) > 1 or (
            self._classes == set(map(fold, columns)) and self._written <= YES | NO | {""}
        )
        self._dropped: Counter[str] = Counter()
        self._known: dict[str, str | None] = {}
        self.multi_label = options.multi_label
        if self.multi_label is None:
            self.multi_label = bool(columns) and any(self._several(each) for _, each in records.numbered)

    def read(self, record: Record) -> Label | None:
        if not self._columns or (written := self._names(record)) is None:
            return None
        names = [name for each in written if (name := self._resolve(each))]
        if self.multi_label:
            return names if names or not written else None
        if len(names) > 1:
            raise ValueError(f"it has the labels {shown(names)}; keep one, or use a multi-label session")
        return names[0] if names else None

    def notes(self) -> list[str]:
        return [
            f"The label {name!r} is no class, and was read as no label ({count:,} of them)."
            for name, count in self._dropped.items()
        ]

    def _names(self, record: Record) -> list[str] | None:
        """As written; None if the row says nothing."""
        if self._one_hot:
            return self._marked(record)
        value = record.get(self._columns[0])
        if value is None or (isinstance(value, str) and not value.strip()):
            return None
        if isinstance(value, str) and not self._is_class(value):
            value = self._split(value.strip())
        parts = value if isinstance(value, list) else [value]
        return [name for each in parts if (name := as_text(each, "label").strip())]

    def _marked(self, record: Record) -> list[str] | None:
        marks = {column: mark(record.get(column)) for column in self._columns}
        for column, each in marks.items():
            if each and each not in YES and each not in NO:
                raise ValueError(f"the column {column!r} holds {shown(each)}; a class's column takes 1 or 0")
        return [column for column, each in marks.items() if each in YES] if any(marks.values()) else None

    def _split(self, cell: str) -> list[Any]:
        """`["a", "b"]`, `['a' 'b']`, `[a, b]`, and in a multi-label session `a; b`, `a|b`, `a, b`, `a#b`."""
        bracketed = cell[0] + cell[-1] == "[]"
        if not (self.multi_label or (bracketed and self._classes)):
            return [cell]
        if bracketed:
            if isinstance(parsed := embedded(cell), list):
                return parsed
            if re.fullmatch(rf"\[(?:(?:{_QUOTED})[,\s]*)+\]", cell):
                return [single or double for single, double in re.findall(_QUOTED, cell)]
            cell = cell[1:-1]
        splits = [cell.split(each) for each in ";|,#" if each in cell]
        known = (parts for parts in splits if all(map(self._is_class, parts)))
        plausible = (parts for parts in splits if "#" not in cell or all(parts))  # not C#
        return next(known, None) or next(plausible, [cell])

    def _several(self, record: Record) -> bool:
        """Whether the row shows the file to be multi-label. In JSON, tools write lists for one label too."""
        if self._one_hot:
            return sum(mark(record.get(column)) in YES for column in self._columns) > 1
        value = record.get(self._columns[0])
        if not isinstance(value, str):
            return isinstance(value, list) and len(value) > 1
        if value[:1] + value[-1:] == "[]" and (isinstance(embedded(value), list) or re.search("[,']", value)):
            return True
        parts = re.split("[;|#]", value)
        return len(parts) > 1 and all(parts) and any(fold(part) in self._written for part in parts)

    def _is_class(self, name: str) -> bool:
        return (folded := fold(name)) in self._classes or folded in self._map

    def _resolve(self, name: str) -> str | None:
        if name not in self._known:
            self._known[name] = self._class_of(name)
        if self._known[name] is None and fold(name) not in self._map:
            self._dropped[name] += 1
        return self._known[name]

    def _class_of(self, name: str) -> str | None:
        bare = name.rstrip(".。")
        for spelling in (name, _whole(name), self._numbers.get(_whole(name), name), bare):
            if self._is_class(spelling):
                return self._map.get(fold(spelling), spelling)
        if fold(_whole(name)) in (_NO_LABEL if self._classes else _NEVER_A_CLASS):
            return None
        if self._classes:
            return name
        return bare if bare not in (name, "") and fold(bare) in self._written else _whole(name)


def _remembered(columns: Sequence[str], options: ReadOptions) -> dict[str, str | None]:
    """The classes that the user gave for the labels in these columns of earlier files, as now named."""
    classes, found = set(map(fold, options.classes)), {}
    for layout in reversed(options.layouts):
        if list(map(plain, layout.labels)) == list(map(plain, columns)):
            for old, new in layout.label_map.items():
                found[fold(old)] = new and options.former_classes.get(fold(new), new)
    return {
        old: new for old, new in found.items() if old not in classes and (not new or fold(new) in classes)
    }


def _whole(name: str) -> str:
    """`1` for `1.0`."""
    return re.sub(r"^(-?[0-9]+)[.,]0{1,2}$", r"\1", name)
