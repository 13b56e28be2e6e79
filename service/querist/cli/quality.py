"""Commands that show quality figures, the labels to review and a search's report."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from querist.cli.options import json_option, with_client
from querist.cli.output import TEXT_WIDTH, cell, counted, one_line, report, table

if TYPE_CHECKING:
    from querist.client import Client
    from querist.schemas.quality import Accuracy, ClassScores, Quality

SCORES = "precision", "recall", "prevalence"
CONFUSIONS = 5  # pairs that are printed


@click.command()
@click.argument("session")
@json_option
@with_client
def quality(client: "Client", session: str, as_json: bool) -> None:
    """Show how right the table and the model are, and whether to stop labelling."""
    figures = client.session(session).quality()
    tables = [
        table(_summary(figures)),
        table(map(_class_row, figures.classes), ("class", "labels", *SCORES, "rows")),
    ]
    if figures.sources:
        rows = [(each.name, each.labels, each.checked, _accuracy(each.accuracy)) for each in figures.sources]
        tables.append(table(rows, ("source", "labels", "audited", "right")))
    if figures.confusions:
        pairs = [(list(each.classes), each.people, each.model) for each in figures.confusions[:CONFUSIONS]]
        tables.append(table(pairs, ("often confused", "by people", "by the model")))
    report(as_json, figures, "\n\n".join(tables))


def _summary(figures: "Quality") -> Iterator[tuple[str, str]]:
    if (rows := figures.table) and rows.model and not figures.find:
        model = "the newest model" if rows.model == "latest" else f"version {rows.model}"
        yield "table", f"{_accuracy(rows.accuracy)}, of {counted(rows.rows, 'row')} from people and {model}"
        if rows.unencoded:
            yield (
                "",
                f"once it has read {counted(rows.unencoded, 'more document')}; --fast measures its own table",
            )
    if find := figures.find:
        yield "found", f"{find.found:,} in {find.read:,} read, {find.unread:,} unread"
        if recall := find.recall:
            yield (
                "recall",
                f"at least {int(1000 * recall.low + 1e-9) / 1000:.1%}, likely {recall.estimate:.1%}",
            )
    else:
        yield "labels", f"{figures.labels:,}, with {counted(figures.audits, 'audit')}"
        yield "accuracy", f"{_accuracy(figures.accuracy)}, of the newest model on new texts"
    if figures.people and not figures.find:
        yield "people", figures.people.note
    if test := figures.test:
        scores = f"accuracy {test.accuracy:.1%}, macro F1 {test.macro_f1:.1%}"
        yield "test", f"{scores} on {test.documents:,} documents"
    if shares := [f"{each.share:.0%} at {each.precision:.0%} precision" for each in figures.automation]:
        yield "automatic", ", ".join(shares)
    yield "advice", f"{'Stop' if figures.stop.advised else 'Go on'}. {figures.stop.reason}"


def _accuracy(known: "Accuracy | None") -> str:
    if not known:
        return "cannot be estimated yet"
    return f"{known.estimate:.1%} (95% interval {known.low:.1%} to {known.high:.1%})"


def _class_row(scores: "ClassScores") -> list[object]:
    row: list[object] = [scores.name, scores.labels]
    for name in SCORES:
        value, bounds = getattr(scores, name), getattr(scores.intervals, name, None)
        row.append(
            f"{value:.1%} ({bounds.low:.1%} to {bounds.high:.1%})" if bounds and value is not None else value
        )
    return [*row, (count := scores.rows) and f"{count.estimate:,} ({count.low:,} to {count.high:,})"]


@click.command()
@click.argument("session")
@click.option("--count", "-n", type=int, help="At most so many.")
@click.option("--offset", type=int, help="Pass over so many first.")
@json_option
@with_client
def review(client: "Client", session: str, count: int | None, offset: int | None, as_json: bool) -> None:
    """List disagreements, and the labels that the model most doubts."""
    doubts = client.session(session).review(count, offset)
    rows = []
    for d in doubts:
        votes = "; ".join(f"{name}: {cell(label)}" for name, label in d.votes.items())
        rows.append((d.id, d.label, d.suggestion, d.doubt, d.reason, votes, one_line(d.text, TEXT_WIDTH)))
    listing = table(rows, ("id", "label", "suggestion", "doubt", "reason", "votes", "text"))
    report(as_json, doubts, listing if rows else "No label needs review.")


@click.command()
@click.argument("session")
@click.option(
    "--diagram", type=click.Path(dir_okay=False, path_type=Path), help="Also write the flow diagram, as SVG."
)
@json_option
@with_client
def prisma(client: "Client", session: str, diagram: Path | None, as_json: bool) -> None:
    """Show what became of a search's records, and a paragraph for the methods section."""
    if diagram and diagram.suffix.lower() != ".svg":
        raise click.UsageError("The diagram is an SVG file: end its name in .svg.")
    target = client.session(session)
    counts = target.prisma()
    if diagram:
        target.download("prisma", diagram, "svg")
    rows = [
        ("identified", counts.identified),
        *((f"  {one_line(each.name, TEXT_WIDTH)}", each.records) for each in counts.files),
        ("duplicates", counts.duplicates),
        ("without text", counts.without_text),
        ("unread", counts.unread),
        ("screened", counts.screened),
        ("excluded", counts.excluded),
        *((f"  {one_line(each.name, TEXT_WIDTH)}", each.records) for each in counts.reasons),
        ("included", counts.included),
    ]
    report(as_json, counts, f"{table(rows)}\n\n{counts.methods}")
