"""The command that exports the table, labels, predictions and the model."""

import codecs
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from querist.cli.options import json_option, with_client
from querist.cli.output import counted, progress_bar, report, say

if TYPE_CHECKING:
    from querist.client import Client
    from querist.schemas.downloads import Download

_SUFFIXES = {
    "table": (".csv", ".jsonl", ".xlsx", ".parquet", ".ris"),
    "labels": (".csv", ".jsonl", ".parquet"),
    "predictions": (".csv", ".jsonl"),
}
_EXPORTS_WITH = {
    "weak": ["labels"],
    "split": ["labels"],
    "provisional": ["table", "predictions"],
}  # else table


@click.command()
@click.argument("session")
@click.argument("what", type=click.Choice(["table", "labels", "predictions", "model"]), default="labels")
@click.option(
    "--format",
    type=click.Choice(["jsonl", "csv", "xlsx", "parquet", "ris", "label-studio", "doccano"]),
    help="xlsx and ris are for the table, and the last two for labels. "
    "[default: by the file's name; else csv for the table, and jsonl]",
)
@click.option(
    "--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="[default: standard output]"
)
@click.option(
    "--weak", is_flag=True, default=None, help="With labels: also the documents that have only weak ones."
)
@click.option(
    "--split", type=click.Choice(["train", "test"]), help="With labels: the audit sample (test), or the rest."
)
@click.option("--finds", is_flag=True, default=None, help="With the table of a search: only the finds.")
@click.option(
    "--precision",
    type=click.FloatRange(0, 1, min_open=True),
    help="With the table: mark the rows that meet it.",
)
@click.option("--accepted", is_flag=True, default=None, help="With --precision: only those rows.")
@click.option(
    "--provisional",
    is_flag=True,
    default=None,
    help="Do not wait until the encoders have read every document.",
)
@click.option(
    "--fast",
    is_flag=True,
    default=None,
    help="With the table: wait only for the doubtful rows to be encoded.",
)
@json_option
@with_client
def export(
    client: "Client",
    session: str,
    what: Literal["table", "labels", "predictions", "model"],
    format: str | None,
    output: Path | None,
    weak: bool | None,
    split: str | None,
    finds: bool | None,
    precision: float | None,
    accepted: bool | None,
    provisional: bool | None,
    fast: bool | None,
    as_json: bool,
) -> None:
    """Export your table with a label on every row, the labels, predictions for the pool, or the model."""
    target = client.session(session)
    params = {
        "weak": weak,
        "split": split,
        "finds": finds,
        "precision": precision,
        "accepted": accepted,
        "provisional": provisional,
        "fast": fast,
    }
    for name, value in params.items():
        if value and what not in (exports := _EXPORTS_WITH.get(name, ["table"])):
            raise click.UsageError(f"--{name} is for the export of {' or '.join(exports)}.")
    if what == "model" and (format or not output):
        raise click.UsageError("The model is a binary file: give --output, and no --format.")
    if output and str(output) != "-":
        if what != "model" and not format:
            format = _format_of(output, what)
        result: dict[str, object] = {"path": str(output)}
        said = f"Wrote the {what} of {session} to {output}."
        if what == "table":
            with progress_bar("Downloading", " rows") as show:
                table = target.save_table(
                    output, format, lambda now: show(now.done, now.total, now.stage.capitalize()), **params
                )
            if fast:
                result |= {"rows": table.total, "copied": table.copied, "accuracy": table.accuracy}
                said = f"{said} {_about(table)}"
        else:
            with progress_bar("Downloading", "B") as progress:
                target.download(what, output, format, progress, **params)
        report(as_json, result, said)
    elif sys.stdout.isatty():
        if format in ("xlsx", "parquet"):
            raise click.UsageError(f"{format} is a binary format: give --output.")
        for text in codecs.iterdecode(target.stream(what, format, **params), "utf-8-sig", errors="replace"):
            say(text, nl=False)
    else:
        for piece in target.stream(what, format, **params):
            click.echo(piece, nl=False)


def _about(table: "Download") -> str:
    said = f"The full model was spared {counted(table.copied, 'document')}, of {counted(table.total, 'row')}."
    if not (right := table.accuracy):
        return f"{said} Its accuracy is not known."
    return f"{said} About {right.estimate:.1%} are right ({right.low:.1%} to {right.high:.1%})."


def _format_of(path: Path, what: str) -> str | None:
    suffix = path.suffix.lower()
    written = _SUFFIXES[what]
    if suffix in written:
        return suffix[1:]
    if suffix in (".xlsx", ".parquet", ".ris", ".xls", ".ods", ".tsv", ".gz", ".zip"):
        raise click.UsageError(
            f"Querist does not write the {what} as {suffix}; name the file {' or '.join(written)}."
        )
    return None
