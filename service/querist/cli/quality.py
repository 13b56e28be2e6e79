"""Commands that show quality figures and the labels to review."""

from typing import TYPE_CHECKING

import click

from querist.cli.options import json_option, with_client
from querist.cli.output import TEXT_WIDTH, counted, one_line, report, table

if TYPE_CHECKING:
    from querist.client import Client


@click.command()
@click.argument("session")
@json_option
@with_client
def quality(client: "Client", session: str, as_json: bool) -> None:
    """Show the estimated accuracy, and whether to stop labelling."""
    figures = client.session(session).quality()
    accuracy = "cannot be estimated yet"
    if known := figures.accuracy:
        accuracy = f"{known.estimate:.1%} (95% interval {known.low:.1%} to {known.high:.1%})"
    summary = [
        ("labels", f"{figures.labels:,}, with {counted(figures.audits, 'audit')}"),
        ("accuracy", accuracy),
    ]
    if test := figures.test:
        scores = f"accuracy {test.accuracy:.1%}, macro F1 {test.macro_f1:.1%}"
        summary.append(("test", f"{scores} on {test.documents:,} documents"))
    summary.append(("advice", f"{'Stop' if figures.stop.advised else 'Go on'}. {figures.stop.reason}"))
    classes = [
        (each.name, each.labels, each.precision, each.recall, each.prevalence) for each in figures.classes
    ]
    header = ("class", "labels", "precision", "recall", "prevalence")
    report(as_json, figures, f"{table(summary)}\n\n{table(classes, header)}")


@click.command()
@click.argument("session")
@click.option("--count", "-n", type=int, help="At most so many.")
@json_option
@with_client
def review(client: "Client", session: str, count: int | None, as_json: bool) -> None:
    """List ties, and the labels that the model most doubts."""
    doubts = client.session(session).review(count)
    rows = [(d.id, d.label, d.suggestion, d.doubt, d.reason, one_line(d.text, TEXT_WIDTH)) for d in doubts]
    listing = table(rows, ("id", "label", "suggestion", "doubt", "reason", "text"))
    report(as_json, doubts, listing if rows else "No label needs review.")
