"""Which stored rows the rows of a further file stand for, when no id says so.

Equal texts are common ("Good"), so a row is matched only on evidence, strongest first:

1. It has the same place in the same file, or the same value in a column that identifies rows.
2. It is equal in every cell, and its file repeats the earlier one, or overlaps it and the row is not common.
3. Its text is distinctive and occurs once, or the file repeats the whole of the earlier one.

A row is new if no stored row has its text, or an identifying column tells it from those that do.
What is left is in doubt.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Set
from typing import Any, Literal, NamedTuple

from querist.sessions.census import Census, Row

Doubtful = Literal["add", "update"]  # what the user says that rows in doubt are

# Each of these asks the user less often when lowered, at the risk of taking two rows for one.
DISTINCTIVE_WORDS = 6  # two people seldom write the same text of this length
UNCOMMON_WORDS = 4  # nor `COINCIDENCES` texts of this length
COINCIDENCES = 3


class Matches(NamedTuple):
    pairs: dict[Row, Row]  # sent -> stored
    doubtful: list[Row]  # sent rows; each is paired or not, as the user said


def match_rows(census: Census, doubtful: Doubtful | None = None) -> Matches:
    return _Matcher(census).run(doubtful)


def match_references(census: Census, labelled: bool) -> Matches:
    """Another database's record of a paper is a record of its own, so only equal records match.

    A file of labels may also have fewer or more columns.
    """
    pairs = dict(census.same_place)
    taken: set[Row] = set()
    stored = [row for rows in census.alike.values() for row in rows]
    # Grouping by DOI first keeps the work small where many records have one text, such as "Editorial".
    for columns, loose in [({"doi"}, False), *([({"doi"}, True), (set(), True)] if labelled else [])]:
        free = _grouped((row for row in stored if row not in taken), columns)
        for key, sent in _grouped((row for row in census.sent if row not in pairs), columns).items():
            for row in sent:
                rows = (
                    each for each in free.get(key, ()) if not (each in taken or (row.own_id and each.own_id))
                )
                if match := next((each for each in rows if row.equals(each, loose)), None):
                    taken.add(pairs.setdefault(row, match))
    return Matches(pairs, [])


class _Matcher:
    def __init__(self, census: Census) -> None:
        self.census, self.pairs = census, dict(census.same_place)
        self.taken: set[Row] = set()  # stored rows
        self.sent = _grouped(row for row in census.sent if row not in self.pairs)
        self.repeated = census.repeated_files(DISTINCTIVE_WORDS)
        self.overlapping: set[str] = set()  # earlier files that this one has rows of, for certain
        self.telling: list[str] = []  # columns in which another value means another row
        self.named: list[str] = []  # those of them that are named as ids

    def run(self, answer: Doubtful | None) -> Matches:
        self._match_by_columns()
        unsure = self._match_equal_rows()
        for content, sent in self.sent.items():
            if content in self.census.alike:
                unsure += self._match_changed_rows(self._free(sent), self._free(self.census.alike[content]))
        if answer == "update":
            self.pairs |= unsure
        return Matches(self.pairs, [sent for sent, _ in unsure])

    def _free(self, rows: Iterable[Row]) -> list[Row]:
        return [row for row in rows if row not in self.pairs and row not in self.taken]

    def _pair(self, sent: Row, stored: Row) -> None:
        if self._free((sent, stored)) == [sent, stored] and not (sent.own_id and stored.own_id):
            self.pairs[sent] = stored
            self.taken.add(stored)

    def _is_distinctive(self, row: Row, words: int = DISTINCTIVE_WORDS) -> bool:
        """Whether its text is long, and occurs once in the file and once in the session."""
        once = len(self.sent.get(row.content, ())) == len(self.census.alike.get(row.content, ())) == 1
        return once and row.has_words(words)

    def _match_by_columns(self) -> None:
        columns = self.census.unique_columns()
        for column in columns:
            for sent, stored in column.agreeing if column.identifies(DISTINCTIVE_WORDS) else ():
                self._pair(sent, stored)
        distinctive = [
            (rows[0], self.census.alike[content][0])
            for content, rows in self.sent.items()
            if self._is_distinctive(rows[0])
        ]
        for column in columns:  # one that changes in known rows, such as a score, tells nothing
            changes = sum(sent.differs(stored, column.name) for sent, stored in distinctive)
            if changes >= COINCIDENCES and not column.is_named_as_id:
                continue
            if column.tells_apart and not any(a.differs(b, column.name) for a, b in self.pairs.items()):
                self.telling.append(column.name)
        self.named = [each.name for each in columns if each.is_named_as_id and each.name in self.telling]
        known = [
            (sent, stored) for sent, stored in distinctive if self._untold([sent], [stored], self.telling)
        ]
        self.overlapping = {stored.file for _, stored in (*self.pairs.items(), *known)}

    def _match_equal_rows(self) -> list[tuple[Row, Row]]:
        """Returns the pairs that are in doubt."""
        columns = self.census.shared_columns()
        stored = _grouped((row for rows in self.census.alike.values() for row in self._free(rows)), columns)
        sent = _grouped((row for rows in self.sent.values() for row in self._free(rows)), columns)
        equal = [(rows, stored[key]) for key, rows in sent.items() if key in stored]
        uncommon = Counter(old[0].file for new, old in equal if self._is_distinctive(new[0], UNCOMMON_WORDS))
        self.overlapping |= {file for file, count in uncommon.items() if count >= COINCIDENCES}
        nothing_new = len(equal) == len(sent) and all(len(rows) == 1 for rows in sent.values())
        varied = self.census.varied_columns(columns)
        unsure = []
        for new, old in equal:
            old.sort(key=lambda row: row.file not in self.repeated)
            identified = any(new[0].value(name) for name in self.telling)
            rare = new[0].has_words(UNCOMMON_WORDS) or any(new[0].value(name) for name in varied)
            for one, other in zip(new, old, strict=False):
                overlaps = other.file in self.overlapping and (
                    not one.content or (rare and len(new) == len(old))
                )
                if nothing_new or identified or overlaps or other.file in self.repeated:
                    self._pair(one, other)
                elif not (one.own_id and other.own_id):
                    unsure.append((one, other))
        self.taken.update(row for pair in unsure for row in pair)
        return unsure

    @staticmethod
    def _untold(sent: list[Row], stored: list[Row], columns: list[str]) -> list[Row]:
        """The sent rows that none of the columns tells from all the stored ones."""
        for name in columns:
            if "" not in (values := {row.value(name) for row in stored}):
                sent = [row for row in sent if row.value(name) in values or not row.value(name)]
        return [row for row in sent if not row.own_id] if all(row.own_id for row in stored) else sent

    def _match_changed_rows(self, sent: list[Row], stored: list[Row]) -> list[tuple[Row, Row]]:
        """Rows of one text that differ in other cells. Returns the pairs that are in doubt."""
        if not stored or not (sent := self._untold(sent, stored, self.named)):
            return []
        sure = len(sent) == len(stored) and all(self.repeated.get(row.file) for row in stored)
        if self._is_distinctive(sent[0]):
            sure = sure or bool(self._untold(sent, stored, self.telling))
        elif not sure:
            sent = self._untold(sent, stored, self.telling)
        pairs = [pair for pair in zip(sent, stored, strict=False) if not all(each.own_id for each in pair)]
        for pair in pairs if sure else ():
            self._pair(*pair)
        return [] if sure else pairs


def _grouped(rows: Iterable[Row], columns: Set[str] | None = None) -> dict[Any, list[Row]]:
    """By content, and by the values in `columns` if they are given."""
    groups: dict[Hashable, list[Row]] = defaultdict(list)
    for row in rows:
        groups[row.content if columns is None else (row.content, row.values_in(columns))].append(row)
    return dict(groups)
