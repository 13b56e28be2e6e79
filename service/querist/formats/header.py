"""Finding a table's header, under whatever title people put above it."""

from collections.abc import Sequence
from typing import NamedTuple

from querist.formats.columns import column_number, plain, wanted_names
from querist.formats.options import ReadOptions, as_list

Row = list[str]
SAMPLE_ROWS = 60
_TITLE_ROWS = 20


class Header(NamedTuple):
    """A row that may be the header. Candidates compare as tuples, and the greatest is the likeliest."""

    has_text: bool  # it names a text column
    known: int  # kinds of column that it names
    regular: bool  # it has several cells, and the rows below have as many
    above: int  # its position, negated so that the earlier of two equal candidates is greater

    @property
    def position(self) -> int:
        return -self.above


def find_header(rows: Sequence[Row], options: ReadOptions) -> Header | None:
    """The likeliest header among a table's first rows, or None if all are blank."""
    kinds = {
        name: kind for kind, groups in wanted_names(options).items() for group in groups for name in group
    }
    for name in as_list(options.text_column) or [name for each in options.layouts for name in each.text]:
        kinds[plain(name)] = "text"
    candidates: list[Header] = []
    widest = filled = 0
    for position, row in enumerate(rows[: _TITLE_ROWS + 1]):
        names = [plain(cell) for cell in row if cell.strip()]
        named = {kinds[name] for name in names if name in kinds}
        below = [len(each) == len(row) for each in rows[position + 1 :] if not is_blank(each)]
        regular = len(names) > 1 and sum(below) >= 0.8 * len(below) > 0
        # A row of data may hold a word such as "comment", so a later row is a candidate only if it is wider
        # than those above it, or has usual names and follows a blank row or a single title line.
        wider = len(names) > widest and (regular or len(named) > 1)
        unrivalled = not any(each.has_text and each.regular for each in candidates)
        set_apart = is_blank(rows[position - 1]) and ("text" in names or len(named) > 1)
        under_one_line = filled == 1 and len(named) > 1
        if names and (not widest or wider or (unrivalled and (set_apart or under_one_line))):
            has_text = "text" in named or ("title" in named and regular)
            candidates.append(Header(has_text, len(named), regular, -position))
        widest, filled = max(widest, len(names)), filled + bool(names)
    first = next((n for n, row in enumerate(rows) if not is_blank(row)), None)
    return max(candidates, default=None if first is None else Header(False, 0, False, -first))


def lacks_header(header: Header, options: ReadOptions) -> bool:
    """Whether the first row is data.

    Unless the user says, it is if no row has a known name and the text columns are given by number, in the
    options or in the session's last file.
    """
    if options.header is not None:
        return not options.header
    named = as_list(options.text_column) or (options.layouts[0].text if options.layouts else [])
    return not header.known and bool(named) and all(map(column_number, named))


def is_blank(row: Row) -> bool:
    return not any(map(str.strip, row))
