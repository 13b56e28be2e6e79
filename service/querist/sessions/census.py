"""What a session's rows have in common with those of a further file, gathered in one pass over them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any

import orjson

from querist.sessions.documents import Layout, is_hash
from querist.sessions.duplicates import Stored
from querist.sessions.uploads import file_text

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, Japanese and Chinese
_WORD = re.compile(rf"[{_UNSPACED}]{{1,3}}|[^\s{_UNSPACED}]+")
_ID_NAME = re.compile(r"(?:^|[\W_])(?i:id|key|no|nr|number|ref|reference|uuid|url|ticket)\W*$|[a-z]I[dD]$")
_CHANGING_NAME = re.compile("updated|modified|changed|edited|export|last", re.IGNORECASE)
MOST_COLUMNS = 8  # that are tried as identifying ones; each costs memory for every row
VALUES_SEEN = 20_000  # of a column in the session, among which a repeat is noticed
FEWEST_VALUES = 3  # in the session, for their being different to mean something
CHANCE = 0.01  # below which the agreement of a column with the texts is taken as no accident
COMMON_SHARE = 0.2  # of all answers, that any short text is assumed to have at least
VARIED = 0.15  # the most that two rows may share a value by chance, in a column that sets rows apart
EDITED_SHARE = 0.1  # of the rows that an identifying column finds, whose text may have been edited


@dataclass(slots=True, eq=False)
class Row:
    """One row of a file, sent or stored. A record stands for several if its file repeats it."""

    id: str  # of its record; for a row without text, its key
    pool_row: int | None  # None if it is not stored, or has no text
    content: str  # its text and its vector; empty if it has neither
    cells: Mapping[str, Any]  # the others, without labels
    file: str  # a checksum; empty if it came as JSON
    position: int
    own_id: bool

    def value(self, column: str) -> str:
        """As text, so that a workbook's number equals a CSV file's."""
        return "" if (value := self.cells.get(column)) is None else str(value).strip()

    def values_in(self, columns: Set[str]) -> frozenset[tuple[str, str]]:
        return frozenset(
            (name, value) for name in self.cells if name in columns and (value := self.value(name))
        )

    def differs(self, other: "Row", column: str) -> bool:
        one, another = self.value(column), other.value(column)
        return bool(one and another) and one != another

    def equals(self, other: "Row", ignore_gaps: bool) -> bool:
        names = {*self.cells, *other.cells} - {"source_file"}  # an export may come alone, or among others
        if ignore_gaps:
            return not any(self.differs(other, name) for name in names)
        return all(self.value(name) == other.value(name) for name in names)

    def has_words(self, count: int) -> bool:
        return "\0[" in self.content or len(_WORD.findall(self.content[:500])) >= count


def content_of(record: Stored, test: bool = False) -> str:
    text = file_text(record["text"])
    if vector := record["vector"]:
        text += f"\0[{orjson.dumps(vector).decode()}"
    return f"{text}\0test" if test and text else text


def rows_of(
    id: str, pool_row: int | None, record: Stored, layout: Layout | None, test: bool
) -> Iterator[Row]:
    """`test` keeps a test document from matching one of the pool."""
    content, placement, metadata = content_of(record, test), record.get("placement"), record["metadata"]
    has_id = bool(record["id"]) and not is_hash(record["id"])
    if layout and layout.id and placement:  # the reader notes an id cell that was empty
        has_id = bool(record["id"]) and not any(layout.id in own for own in placement["rows"].values())
    if layout and layout.id and has_id:
        metadata = metadata | {layout.id: record["id"]}
    if not placement:
        yield Row(id, pool_row, content, metadata, "", 0, has_id)
        return
    others = {*layout.text, *layout.labels, *layout.derived} if layout else set()
    for position, own in placement["rows"].items():
        cells = metadata
        if own or (layout and layout.derived):
            cells = {name: value for name, value in (metadata | own).items() if name not in others}
        yield Row(id, pool_row, content, cells, placement["file"], int(position), has_id)


@dataclass
class UniqueColumn:
    """A column in which no value repeats within the file, nor within the session."""

    name: str
    sent: dict[str, Row]  # by value
    found: dict[str, Row] = field(default_factory=dict)  # the stored rows with one of those values
    seen: set[str] = field(default_factory=set)
    stored: int = 0  # rows with a value
    agreeing: list[tuple[Row, Row]] = field(default_factory=list)  # sent and stored, with one value and text
    chance: float = 1  # that so many texts agree if the column means nothing

    @property
    def is_named_as_id(self) -> bool:
        return bool(_ID_NAME.search(self.name))

    @property
    def _is_contradicted(self) -> bool:
        """As a row number is, which begins again in each file."""
        return len(self.agreeing) < (1 - EDITED_SHARE) * len(self.found)

    def identifies(self, distinctive_words: int) -> bool:
        """Whether rows with the same value and text are the same row."""
        if self._is_contradicted:
            return False
        covers_all = len(self.agreeing) == self.stored and len({row.content for row, _ in self.agreeing}) > 1
        distinctive = any(row.has_words(distinctive_words) for row, _ in self.agreeing)
        return covers_all or distinctive or self.chance <= CHANCE

    @property
    def tells_apart(self) -> bool:
        """Whether rows with different values are different rows, as far as the column itself shows."""
        enough = self.stored >= FEWEST_VALUES or self.is_named_as_id
        return enough and not self._is_contradicted and not _CHANGING_NAME.search(self.name)


class Census:
    def __init__(self, sent: Sequence[Row], columns: Sequence[str]) -> None:
        """`sent` are the rows of one file, in order, and `columns` those that become their metadata."""
        self.sent = sent
        self.same_place: dict[Row, Row] = {}  # sent -> stored, from an earlier upload of this very file
        self.alike: dict[str, list[Row]] = {}  # by content, the rows of other files that the file has too
        counts = Counter(name for row in sent for name in row.cells)
        self._columns = {*columns, *counts}
        self._filled = [name for name, count in counts.items() if 2 * count >= len(sent)]  # in most rows
        self._contents = Counter(row.content for row in sent)
        self._by_position = {row.position: row for row in sent}
        self._sizes: Counter[str] = Counter()  # of the other files
        self._unique: list[UniqueColumn] = []
        for name in sorted(self._filled, key=lambda name: not _ID_NAME.search(name)):
            if len(self._unique) < MOST_COLUMNS and (values := _unique_values(sent, name)):
                self._unique.append(UniqueColumn(name, values))

    def add(self, row: Row) -> None:
        """Takes a stored row."""
        if row.file == self.sent[0].file:
            if (sent := self._by_position.get(row.position)) and sent.content == row.content:
                self.same_place[sent] = row
            return
        self._sizes[row.file] += 1
        if row.content in self._contents:
            self.alike.setdefault(row.content, []).append(row)
        for column in self._unique:
            if not (value := row.value(column.name)):
                continue
            if value in column.seen or value in column.found:
                self._unique = [each for each in self._unique if each is not column]
            column.stored += 1
            if value in column.sent:
                column.found[value] = row
            elif len(column.seen) < VALUES_SEEN:
                column.seen.add(value)

    def unique_columns(self) -> list[UniqueColumn]:
        """Call it once, after the last `add`."""
        total = self._sizes.total()
        for column in self._unique:
            for value, stored in column.found.items():
                sent = column.sent[value]
                if sent.content == stored.content:
                    column.agreeing.append((sent, stored))
                    column.chance *= max(COMMON_SHARE, len(self.alike[sent.content]) / total)
                elif not (sent.content and stored.content):  # it has got its text since, or lost it
                    column.agreeing.append((sent, stored))
        return [column for column in self._unique if column.stored]

    def shared_columns(self) -> set[str]:
        return {name for rows in self.alike.values() for row in rows for name in row.cells} & self._columns

    def varied_columns(self, among: set[str]) -> list[str]:
        """Those in which two rows seldom have the same value by chance, as with dates and names."""

        def is_varied(column: str) -> bool:
            counts = Counter(row.value(column) for row in self.sent)
            return sum(count**2 for count in counts.values()) <= VARIED * len(self.sent) ** 2

        return [name for name in self._filled if name in among and is_varied(name)]

    def repeated_files(self, distinctive_words: int) -> dict[str, bool]:
        """The files whose every text this one has again, each with whether a distinctive text is among them.

        If none is, the texts must begin or end this file in the same order.
        """
        files: dict[str, list[Row]] = defaultdict(list)
        for rows in self.alike.values():
            for row in rows:
                files[row.file].append(row)
        order, repeated = [row.content for row in self.sent], {}
        for file, rows in files.items():
            texts = [row.content for row in sorted(rows, key=lambda row: row.position)]
            counts = Counter(texts)
            if len(rows) < self._sizes[file] or any(n > self._contents[text] for text, n in counts.items()):
                continue
            distinctive = any(counts[row.content] == 1 and row.has_words(distinctive_words) for row in rows)
            if distinctive or texts in (order[: len(texts)], order[-len(texts) :]):
                repeated[file] = distinctive
        return repeated


def _unique_values(rows: Sequence[Row], column: str) -> dict[str, Row] | None:
    """None if a value repeats."""
    values: dict[str, Row] = {}
    for row in rows:
        if (value := row.value(column)) and values.setdefault(value, row) is not row:
            return None
    return values
