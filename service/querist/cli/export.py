"""The command that exports labels, predictions and the model."""

import codecs
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from querist.cli.options import json_option, with_client
from querist.cli.output import progress_bar, report, say

if TYPE_CHECKING:
    from querist.client import Client


@click.command()
@click.argument("session")
@click.argument("what", type=click.Choice(["labels", "predictions", "model"]), default="labels")
@click.option(
    "--format",
    type=click.Choice(["jsonl", "csv", "label-studio", "doccano"]),
    help="Predictions come as jsonl or csv. [default: csv for a .csv file, else jsonl]",
)
@click.option(
    "--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="[default: standard output]"
)
@json_option
@with_client
def export(
    client: "Client",
    session: str,
    what: Literal["labels", "predictions", "model"],
    format: str | None,
    output: Path | None,
    as_json: bool,
) -> None:
    """Export the labels, predictions for the whole pool, or the model."""
    target = client.session(session)
    if what == "model" and (format or not output):
        raise click.UsageError("The model is a binary file: give --output, and no --format.")
    if output and str(output) != "-":
        if what != "model" and not format:
            format = _format_of(output)
        with progress_bar("Downloading", "B") as progress:
            target.download(what, output, format, progress)
        report(as_json, {"path": str(output)}, f"Wrote the {what} of {session} to {output}.")
    elif sys.stdout.isatty():
        for text in codecs.iterdecode(target.stream(what, format), "utf-8-sig", errors="replace"):
            say(text, nl=False)
    else:
        for piece in target.stream(what, format):
            click.echo(piece, nl=False)


def _format_of(path: Path) -> str:
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xls", ".tsv", ".gz", ".zip"):
        raise click.UsageError(f"Querist does not write {suffix} files; name the file .csv or .jsonl.")
    return "csv" if suffix == ".csv" else "jsonl"
