"""The command that finds documents."""

from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from querist.cli.options import json_option, with_client
from querist.cli.output import TEXT_WIDTH, one_line, report, table

if TYPE_CHECKING:
    from querist.client import Client


@click.command()
@click.argument("session")
@click.argument("words", nargs=-1)
@click.option("--labelled/--unlabelled", default=None, help="Only documents with a label, or without.")
@click.option("--skipped", is_flag=True, default=None, help="Only those that were skipped and have no label.")
@click.option("--label", metavar="CLASS", help="Only those labelled so.")
@click.option("--annotator", metavar="NAME", help="Only those that this person labelled, or skipped.")
@click.option("--predicted", metavar="CLASS", help="Only those that the model puts in this class.")
@click.option("--group", metavar="ID", help="Only those of this group.")
@click.option("--like", metavar="ID", help="Those most like this document, nearest first.")
@click.option("--count", "-n", type=click.IntRange(1), default=20, show_default=True, help="At most so many.")
@json_option
@with_client
def search(
    client: "Client", session: str, words: tuple[str, ...], count: int, as_json: bool, **filters: Any
) -> None:
    """List the documents that contain all the WORDS, and pass the filters."""
    found = list(islice(client.session(session).documents(" ".join(words), **filters), count))
    rows = [(each.id, each.label, one_line(each.text, TEXT_WIDTH)) for each in found]
    report(as_json, found, table(rows, ("id", "label", "text")) if rows else "No document matches.")
