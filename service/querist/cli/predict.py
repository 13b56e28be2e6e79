"""The commands that predict labels, and that show drift."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from querist.cli.models import MODEL
from querist.cli.options import FILE, json_option, with_client
from querist.cli.output import TEXT_WIDTH, cell, counted, one_line, progress_bar, report, say, table
from querist.cli.reading import file_options

if TYPE_CHECKING:
    from querist.client import Client
    from querist.schemas.models import ModelName
    from querist.schemas.predictions import Prediction, Predictions


@click.command()
@click.argument("session")
@click.argument("texts", nargs=-1)
@click.option("--file", type=FILE, help="Predict each document of a file instead.")
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the file's rows here, each with its label: .csv, .xlsx, .parquet, .jsonl or .ris.",
)
@click.option("--model", type=MODEL, help="[default: the one that is served]")
@click.option(
    "--precision",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    help="Accept only predictions that are right so often, such as 0.95. In --output, other rows stay blank.",
)
@click.option("--keep", is_flag=True, help="Add the novel and the unaccepted texts to the pool.")
@click.option(
    "--explain", is_flag=True, help="Show the terms and labelled neighbours behind each prediction."
)
@click.option("--fast", is_flag=True, help="Pass only doubtful texts through the encoders.")
@file_options
@json_option
@with_client
def predict(
    client: "Client",
    session: str,
    texts: tuple[str, ...],
    file: Path | None,
    output: Path | None,
    model: "ModelName | None",
    precision: float | None,
    keep: bool,
    explain: bool,
    fast: bool,
    as_json: bool,
    **reading: Any,
) -> None:
    """Predict the labels of TEXTS, with the served version, or else a model of every label so far."""
    from querist import limits
    from querist.sessions.documents import Document

    if bool(texts) == bool(file):
        raise click.UsageError("Give either TEXTS or --file.")
    if output and (explain or not file):
        raise click.UsageError("--output needs --file, and has no room for --explain.")
    if fast and (precision or keep or explain):
        raise click.UsageError(
            "--precision, --keep and --explain need the encoders for every text, unlike --fast."
        )
    target, replies = client.session(session), list["Predictions"]()

    def ask(**request: Any) -> "Predictions":
        replies.append(target.predict(model=model, precision=precision, keep=keep, fast=fast, **request))
        return replies[-1]

    def say_share() -> None:
        if fast and replies[-1].predictions:
            say(f"{replies[-1].encoded_share:.0%} of the texts went on to the full model.", err=True)

    if file and output:
        with progress_bar("Predicting") as progress:
            written = target.predict_file(file, output, progress, ask, **reading)
        say_share()
        report(
            as_json, {"path": str(output), "rows": written}, f"Wrote {counted(written, 'row')} to {output}."
        )
        return

    documents = [Document.model_construct(text=text) for text in texts]
    if file:
        rows = target.file_documents(file, **reading)
        documents = [each for each in rows if each]
        if empty := len(rows) - len(documents):
            say(f"{counted(empty, 'row')} had no text.", err=True)
    vectors = [each.vector for each in documents if each.vector is not None]
    inputs: dict[str, Any] = {"vectors": vectors} if vectors else {"texts": [each.text for each in documents]}
    with progress_bar("Predicting") as progress:
        reply = ask(**inputs, wait=limits.WAIT_SECONDS, explain=explain, progress=progress)
    say_share()
    if not reply.fresh:
        say("The model has not yet learnt the newest labels, or still lacks its encoders.", err=True)
    if keep:
        say(f"Added {counted(reply.kept, 'document')} to the pool.", err=True)
    pairs = list(zip(documents, reply.predictions, strict=True))
    result = [
        each.model_dump() | {"id": each.id or document.id, "text": document.text, "model": reply.model}
        for document, each in pairs
    ]
    cells = [
        (each.label, _confidence(each), document.id, one_line(document.text, TEXT_WIDTH), _remark(each))
        for document, each in pairs
    ]
    header, *lines = table(cells, ("label", "probability", "id", "text", "")).split("\n")
    explained = (line + _explanation(each) for line, each in zip(lines, reply.predictions, strict=True))
    report(as_json, result, "\n".join([header, *explained]))


def _remark(prediction: "Prediction") -> str:
    return (
        "novel"
        if prediction.novel
        else {True: "accepted", False: "not accepted", None: ""}[prediction.accepted]
    )


def _confidence(prediction: "Prediction") -> list[str]:
    names = [prediction.label] if isinstance(prediction.label, str) else prediction.label
    return [cell(prediction.probabilities[name]) for name in names]


def _explanation(prediction: "Prediction") -> str:
    if not (why := prediction.explanation):
        return ""
    lines = [f"terms: {cell([each.term for each in why.terms])}"]
    lines += [f"like ({cell(each.label)}): {one_line(each.text, TEXT_WIDTH)}" for each in why.neighbours]
    return "".join(f"\n    {one_line(line)}" for line in lines)


@click.command()
@click.argument("session")
@json_option
@with_client
def drift(client: "Client", session: str, as_json: bool) -> None:
    """Show how many of the served model's predictions were novel or accepted, hour by hour."""
    found = client.session(session).drift()
    rows = [
        (f"{each.start.astimezone():%Y-%m-%d %H:%M}", each.predictions, each.novel_share, each.accepted_share)
        for each in found.hours
    ]
    verdict = (
        "Many recent texts are unlike the documents that the model has learnt from."
        if found.drifting
        else f"No drift. About {found.usual_novel:.0%} of ordinary texts count as novel."
    )
    listing = f"{table(rows, ('hour', 'predictions', 'novel', 'accepted'))}\n\n{verdict}"
    report(as_json, found, listing if rows else "There were no predictions in the last week.")
