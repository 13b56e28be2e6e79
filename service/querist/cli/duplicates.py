"""The command for records of one paper."""

from typing import TYPE_CHECKING

import click

from querist.cli.options import json_option, with_client
from querist.cli.output import counted, report, table

if TYPE_CHECKING:
    from querist.client import Client
    from querist.schemas.duplicates import Record

TITLE_CHARACTERS = 60


@click.command()
@click.argument("session")
@click.option("--join", "joined", nargs=2, metavar="ID ID", multiple=True, help="These are one paper.")
@click.option("--separate", "apart", nargs=2, metavar="ID ID", multiple=True, help="These are two papers.")
@json_option
@with_client
def duplicates(
    client: "Client",
    session: str,
    joined: tuple[tuple[str, str], ...],
    apart: tuple[tuple[str, str], ...],
    as_json: bool,
) -> None:
    """List the references that were joined as one paper, and the pairs that may be one."""
    target = client.session(session)
    for pair in joined:
        target.join(*pair)
    for pair in apart:
        target.separate(*pair)
    found = target.duplicates()
    records = counted(sum(found.records.by_file.values()), "record")
    counts = counted(found.records.duplicates, "duplicate"), counted(len(found.doubtful), "doubtful pair")
    lines = [f"{records}, {counts[0]}, {counts[1]}."]
    rows = [
        *(
            _row("duplicate" if at else "screened", each)
            for paper in found.joins
            for at, each in enumerate(paper)
        ),
        *(
            _row("  with" if at else "doubtful", each)
            for pair in found.doubtful
            for at, each in enumerate(pair)
        ),
    ]
    if rows and not (joined or apart):
        lines.insert(0, table(rows, ("", "id", "file", "year", "doi", "title")))
    report(as_json, found, "\n".join(lines))


def _row(kind: str, record: "Record") -> tuple[str, ...]:
    fields = (str(record.metadata.get(name, "")) for name in ("year", "doi"))
    return kind, record.id, record.file, *fields, record.text.partition("\n")[0][:TITLE_CHARACTERS]
