"""Finding a table's header, under whatever title people put above it."""

from collections.abc import Sequence
from typing import NamedTuple

from querist.formats.columns import plain, wanted_names
from querist.formats.options import ReadOptions

Row = list[str]
SAMPLE_ROWS = 60
_TITLE_ROWS = 20


class Header(NamedTuple):
    """A row that may be the header. The greater of two is the likelier."""

    has_text: bool  # it names a text column
    known: int  # kinds of column that it names
    regular: bool  # it has several cells, and the rows below have as many
    above: int  # minus its position, so that the first of equals wins

    @property
    def position(self) -> int:
        return -self.above


def find_header(rows: Sequence[Row], options: ReadOptions) -> Header | None:
    """The likeliest header among a table's first rows, or None if all are blank."""
    kinds = {
        name: kind for kind, groups in wanted_names(options).items() for group in groups for name in group
    }
    candidates = []
    widest = 0
    for position, row in enumerate(rows):
        names = [plain(cell) for cell in row if cell.strip()]
        named = {kinds[name] for name in names if name in kinds}
        below = [len(each) == len(row) for each in rows[position + 1 :] if not is_blank(each)]
        regular = len(names) > 1 and sum(below) >= 0.8 * len(below) > 0
        # A row of data may hold a word such as "comment", so any row but the first must stand out.
        set_apart = "text" in names and (is_blank(rows[position - 1]) or len(names) == widest == 1)
        titled = position <= _TITLE_ROWS and ((regular and len(names) > widest) or set_apart)
        if names and (not widest or titled or len(named) > 1):
            candidates.append(Header("text" in named, len(named), regular, -position))
        widest = max(widest, len(names))
    return max(candidates, default=None)


def is_blank(row: Row) -> bool:
    return not any(map(str.strip, row))
