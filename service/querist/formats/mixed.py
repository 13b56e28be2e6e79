"""Tables whose rows have their text under different names, as when they came from several files."""

from collections.abc import Sequence
from dataclasses import replace

from querist.formats.columns import LABEL, USUAL_NAMES, plain
from querist.formats.options import ReadOptions, as_list
from querist.formats.records import Record, Records

_TITLES = USUAL_NAMES["title"][0]
_ABSTRACTS = "abstract", "abstractnote", "notesabstract"


def with_one_text(records: Records, options: ReadOptions) -> Records:
    """Moves every row's text into the same columns. The rows that were passed in stay as they are."""
    if records.text or options.vectors:
        return records
    if LABEL in records.columns and (own := _by_earlier_files(records, options)):
        return own
    for names in (_TITLES, _ABSTRACTS) if records.references else ():
        first, *others = [name for name in records.columns if plain(name) in names] or [""]
        if not others or not set(others).isdisjoint(as_list(options.text_column)):
            continue
        sources = [
            [name for name in (first, *others) if _is_filled(row.get(name))] for _, row in records.numbered
        ]
        if all(len(each) <= 1 for each in sources):
            records = _moved(records, sources, [first], others)
    return records


def _by_earlier_files(records: Records, options: ReadOptions) -> Records | None:
    """In the session's own table, each row is read by the earlier file that has its filled columns."""
    layouts = [each for each in options.layouts if each.text and set(each.text) <= set(records.columns)]
    if len({tuple(each.text) for each in layouts}) < 2:
        return None
    text = max((each.text for each in layouts), key=len)
    if as_list(options.text_column) not in ([], text):
        return None

    def source(row: Record) -> list[str]:
        filled = {name for name, cell in row.items() if _is_filled(cell)}
        return min(
            layouts, key=lambda each: (filled.isdisjoint(each.text), len(filled.difference(each.columns)))
        ).text

    others = [name for each in layouts for name in each.text if name not in text]
    moved = _moved(records, [source(row) for _, row in records.numbered], text, others)
    return replace(moved, text=text, gathered=True)


def _moved(records: Records, sources: Sequence[list[str]], to: list[str], others: list[str]) -> Records:
    """`sources` are each row's columns. Those of `others` that no row fills any longer are left out."""
    numbered = []
    for (number, row), source in zip(records.numbered, sources, strict=True):
        rest = {name: cell for name, cell in row.items() if name not in source and name not in to}
        numbered.append((number, rest | dict(zip(to, map(row.get, source), strict=False))))
    emptied = {name for name in others if not any(_is_filled(row.get(name)) for _, row in numbered)}
    return replace(
        records, numbered=numbered, columns=[name for name in records.columns if name not in emptied]
    )


def _is_filled(cell: object) -> bool:
    return cell not in (None, "")
