"""Commands that show and export what a session has learnt."""

import codecs
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from querist.cli.options import FILE, file_options, json_option, with_client
from querist.cli.output import cell, counted, one_line, progress_bar, report, say, table

if TYPE_CHECKING:
    from querist.client import Client
    from querist.client.replies import Prediction

_TEXT_WIDTH = 60


@click.command()
@click.argument("session")
@click.argument("texts", nargs=-1)
@click.option("--file", type=FILE, help="Predict each document of a file instead.")
@click.option(
    "--explain", is_flag=True, help="Show the terms and labelled neighbours behind each prediction."
)
@file_options
@json_option
@with_client
def predict(
    client: "Client",
    session: str,
    texts: tuple[str, ...],
    file: Path | None,
    explain: bool,
    as_json: bool,
    **reading: Any,
) -> None:
    """Predict the labels of TEXTS, with a model that has learnt every label so far."""
    from querist import limits
    from querist.documents import Document

    if bool(texts) == bool(file):
        raise click.UsageError("Give either TEXTS or --file.")
    target = client.session(session)
    inputs: dict[str, Any] = {"texts": texts}
    documents = [Document.model_construct(text=text) for text in texts]
    if file:
        from querist.formats import ReadOptions, read_file

        vectors = target.status().uses_vectors
        read = read_file(file, ReadOptions(ignore_labels=True, vectors=vectors, **reading))
        documents = read.documents
        inputs = (
            {"vectors": [d.vector for d in documents]} if vectors else {"texts": [d.text for d in documents]}
        )
        if read.empty:
            say(f"{counted(read.empty, 'row')} had no text.", err=True)
    with progress_bar("Predicting") as progress:
        reply = target.predict(**inputs, wait=limits.WAIT_SECONDS, explain=explain, progress=progress)
    if not reply.fresh:
        say("The model has not yet learnt the newest labels.", err=True)
    pairs = list(zip(documents, reply.predictions, strict=True))
    result = [
        {"id": document.id, "text": document.text} | each.model_dump(exclude={"id"})
        for document, each in pairs
    ]
    rows = [
        (each.label, _confidence(each), document.id, one_line(document.text, _TEXT_WIDTH))
        for document, each in pairs
    ]
    header, *lines = table(rows, ("label", "probability", "id", "text")).split("\n")
    explained = (line + _explanation(each) for line, each in zip(lines, reply.predictions, strict=True))
    report(as_json, result, "\n".join([header, *explained]))


def _confidence(prediction: "Prediction") -> list[str]:
    names = [prediction.label] if isinstance(prediction.label, str) else prediction.label
    return [cell(prediction.probabilities[name]) for name in names]


def _explanation(prediction: "Prediction") -> str:
    if not (why := prediction.explanation):
        return ""
    lines = [f"terms: {cell([each.term for each in why.terms])}"]
    lines += [f"like ({cell(each.label)}): {one_line(each.text, _TEXT_WIDTH)}" for each in why.neighbours]
    return "".join(f"\n    {one_line(line)}" for line in lines)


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
    rows = [(d.id, d.label, d.suggestion, d.doubt, d.reason, one_line(d.text, _TEXT_WIDTH)) for d in doubts]
    listing = table(rows, ("id", "label", "suggestion", "doubt", "reason", "text"))
    report(as_json, doubts, listing if rows else "No label needs review.")
