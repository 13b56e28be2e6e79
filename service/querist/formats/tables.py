"""Delimited text and other tables, as records of strings."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from querist.errors import Invalid
from querist.formats.columns import UNNAMED
from querist.formats.formulas import unescape
from querist.formats.header import SAMPLE_ROWS, Header, Row, find_header, is_blank, lacks_header
from querist.formats.options import ReadOptions
from querist.formats.records import Numbered, Records, at_row, check_counts, limited, shown

csv.field_size_limit(2**31 - 1)  # the default refuses long documents

_REPEATS = 1_000  # of one name in a header; Jira repeats "Comment" for each
_DELIMITERS = "\t;,|"
_ONE_COLUMN = "\x1f"  # a delimiter that never occurs, so that a one-column table keeps its commas
_EXCEL_HINT = re.compile(rb'"?sep=(.)"?\r?\n', re.I)


def sniff(data: bytes, options: ReadOptions) -> tuple[str, Header] | None:
    """Tries each delimiter, and returns the one that gives the likeliest header, with that header."""
    hint = _EXCEL_HINT.match(data)
    found = []
    for delimiter in hint[1].decode() if hint else _ONE_COLUMN + _DELIMITERS:
        sample: list[Row] = []
        with suppress(csv.Error):
            sample.extend(islice(csv.reader(_lines(data), delimiter=delimiter), SAMPLE_ROWS))
        if header := find_header(sample, options):
            found.append((delimiter, header, len(sample[header.position])))
    return max(found, key=lambda each: (each[1], each[2]))[:2] if found else None


def read_delimited(data: bytes, delimiter: str, header: Header, options: ReadOptions) -> Records:
    if data.count(b"\n") == data.count(b"\r\n"):  # saved on Windows, line breaks in cells included
        data = data.replace(b"\r\n", b"\n")
    names = next(islice(csv.reader(_lines(data), delimiter=delimiter), header.position, None))
    spaced = len(names) > 1 and all(name.startswith(" ") for name in names[1:])
    try:
        return records_of(_rows(data, delimiter, spaced, quoted=True), header, options)
    except Invalid:
        if delimiter == "\t" and not re.match(rb'[^\n]*"', data):  # in plain TSV a quote is only a quote
            return records_of(_rows(data, delimiter, spaced, quoted=False), header, options)
        if b'\\"' not in data:
            raise
    doubled = re.sub(rb'\\(["\\])', lambda found: b'""' if found[1] == b'"' else found[1], data)
    records = records_of(_rows(doubled, delimiter, spaced, quoted=True), header, options)
    records.notes.append("A backslash before a quote or another backslash was read as an escape.")
    return records


def _lines(data: bytes) -> Iterable[str]:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")


def _rows(data: bytes, delimiter: str, spaced: bool, quoted: bool) -> Iterator[Row]:
    done = 0
    try:
        for row in csv.reader(
            _lines(data),
            delimiter=delimiter,
            skipinitialspace=spaced,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            strict=True,
        ):
            yield [unescape(cell) if cell[:1] == "'" else cell for cell in row]
            done += 1
    except csv.Error as error:
        raise at_row(
            done + 1,
            "a cell opens with a quote but does not close with one; "
            'put the whole cell in quotes and double those inside it ("")',
        ) from error


def records_of(rows: Iterable[Row], header: Header, options: ReadOptions) -> Records:
    numbered_rows = enumerate(rows, 1)
    if lacks_header(header, options):
        return _without_header(numbered_rows, options)
    above = [" ".join(row).strip() for _, row in islice(numbered_rows, header.position) if not is_blank(row)]
    _, top = next(numbered_rows)
    names = _distinct([cell.strip() or f"{UNNAMED}{n}" for n, cell in enumerate(top, 1)])
    repeated = top if len(top) > 1 else None  # joined files repeat their header

    def numbered() -> Iterator[Numbered]:
        for number, row in numbered_rows:
            if row == repeated or is_blank(row):
                continue
            if len(row) > len(names) and not is_blank(extra := row[len(names) :]):
                raise at_row(
                    number,
                    f"{shown(next(filter(str.strip, extra)))} lies beyond the header's {len(names)} columns; "
                    "give its column a name, or put cells that contain the delimiter in quotes",
                )
            yield number, dict(zip(names, row, strict=False))

    records = Records(limited(numbered(), options), names, cells=True)
    if above := [line for line in above if not line.lower().startswith("sep=")]:
        records.notes.append(
            f"Row {header.position + 1} was taken as the header, and what is above it as a title: "
            f"{shown(' / '.join(above))}."
        )
    return records


def _without_header(rows: Iterable[tuple[int, Row]], options: ReadOptions) -> Records:
    names: list[str] = []

    def numbered() -> Iterator[Numbered]:
        for number, row in rows:
            if not is_blank(row):
                check_counts(0, len(row), options)
                names.extend(f"column {n + 1}" for n in range(len(names), len(row)))
                yield number, dict(zip(names, row, strict=False))

    return Records(limited(numbered(), options), names, cells=True, header=False)


def _distinct(names: list[str]) -> list[str]:
    """Makes repeated column names distinct with trailing underscores.

    Names are matched without underscores, so two columns called `text` are still reported as ambiguous.
    """
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        if seen[name] > _REPEATS:
            raise Invalid(f"over {_REPEATS:,} columns are named {shown(name)}; check the header")
        distinct.append(name + "_" * seen[name])
        seen[name] += 1
    return distinct
