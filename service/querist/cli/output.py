"""Everything that commands print. Users' text never reaches the terminal as control codes."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

# Controls but tab and line feed, the marks that reorder text, and halves of surrogate pairs.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

TEXT_WIDTH = 60  # characters of a document in a table


def safe(text: str) -> str:
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text.replace("\r\n", "\n"))


def one_line(text: str, width: int | None = None) -> str:
    line = re.sub(r"[\n\t]+", " ", safe(text))
    return line if width is None or len(line) <= width else line[: width - 3] + "..."


def say(text: str = "", *, err: bool = False, nl: bool = True, **style: Any) -> None:
    click.echo(click.style(safe(text), **style) if style else safe(text), err=err, nl=nl)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "es" if noun.endswith("s") else "s")


def report(as_json: bool, result: Any, text: str) -> None:
    """A command's result, for programs or for people."""
    if as_json:
        say(json.dumps(result, ensure_ascii=False, default=lambda reply: reply.model_dump(mode="json")))
    else:
        say(text)


def table(rows: Iterable[Sequence[object]], header: Sequence[str] = ()) -> str:
    cells = [[one_line(cell(value)) for value in row] for row in ([header] if header else []) + list(rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def cell(value: object) -> str:
    """Floats are shares, and lists are sets of names."""
    if isinstance(value, list):
        return ", ".join(value) or "(none)"
    if isinstance(value, float):
        return f"{value:.1%}"
    if isinstance(value, int):
        return f"{value:,}"
    return "-" if value is None else str(value)


@contextmanager
def progress_bar(title: str, unit: str = " documents") -> Iterator[Callable[..., None]]:
    """On standard error, if that is a terminal, and only once the work has proved slow.

    It is told what is done, the total or None, and perhaps a new title, with which it starts over.
    """
    from tqdm import tqdm

    with tqdm(desc=one_line(title), unit=unit, unit_scale=True, delay=0.3, leave=False, disable=None) as bar:

        def show(done: int, total: int | None, stage: str = title) -> None:
            if not bar.disable and one_line(stage) != bar.desc:
                bar.desc = one_line(stage)
                bar.reset()
            bar.total = total
            bar.update(done - bar.n)

        yield show
