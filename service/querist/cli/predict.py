"""The command that predicts labels."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from querist.cli.options import FILE, json_option, with_client
from querist.cli.output import TEXT_WIDTH, cell, counted, one_line, progress_bar, report, say, table
from querist.cli.reading import file_options

if TYPE_CHECKING:
    from querist.client import Client
    from querist.schemas.predictions import Prediction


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
    from querist.sessions.documents import Document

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
        (each.label, _confidence(each), document.id, one_line(document.text, TEXT_WIDTH))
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
    lines += [f"like ({cell(each.label)}): {one_line(each.text, TEXT_WIDTH)}" for each in why.neighbours]
    return "".join(f"\n    {one_line(line)}" for line in lines)
