"""Commands for saved versions of the model."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from querist.cli.options import json_option, with_client
from querist.cli.output import cell, counted, progress_bar, report, table

if TYPE_CHECKING:
    from querist.client import Client
    from querist.schemas.models import ModelName, Version


class _ModelName(click.ParamType[Any]):
    name = "version|latest"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "latest" or str(value).isdecimal():
            return value if value == "latest" else int(value)
        return self.fail(f"{value!r} is neither a version's number nor latest", param, ctx)


MODEL = _ModelName()


def model_title(model: "ModelName") -> str:
    return "the newest model" if model == "latest" else f"version {model}"


@click.group()
def models() -> None:
    """Save, compare and serve versions of a session's model."""


@models.command("save")
@click.argument("session")
@click.option("--name", help="To tell it from the others.")
@click.option("--seq", type=int, help="Learn only the events up to this cursor of the label log.")
@click.option(
    "--before",
    type=click.DateTime(["%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M:%S%z"]),
    metavar="TIME",
    help='Learn only the labels from before this local time, such as "2026-03-01 14:00".',
)
@click.option("--serve", is_flag=True, help="Serve it from now on.")
@json_option
@with_client
def save(client: "Client", session: str, serve: bool, as_json: bool, **what: Any) -> None:
    """Save the newest model, or an earlier one, as a version."""
    target = client.session(session)
    saved = target.save_model(**what)
    if serve:
        saved.served = target.update(serving=saved.version).serving == saved.version
    text = f"Saved version {saved.version}, from {counted(saved.labels, 'label')}."
    report(as_json, saved, text + " It is served." * saved.served)


@models.command("list")
@click.argument("session")
@json_option
@with_client
def list_models(client: "Client", session: str, as_json: bool) -> None:
    """List the saved versions."""
    versions = client.session(session).models()
    header = ("version", "name", "created", "as before", "labels", "classes", "accuracy", "")
    lines = [table(map(_row, versions), header) if versions else "No version is saved."]
    if not any(each.served for each in versions):
        lines.append("The newest model is served.")
    report(as_json, versions, "\n".join(lines))


def _row(each: "Version") -> tuple[object, ...]:
    known = each.quality.accuracy
    accuracy = known and f"{known.estimate:.1%} ({known.low:.1%} to {known.high:.1%})"
    served = "served" * each.served
    times = _local(each.created), each.before and _local(each.before)
    return each.version, each.name, *times, each.labels, len(each.classes), accuracy, served


def _local(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M}"


@models.command()
@click.argument("session")
@click.argument("model", type=MODEL)
@json_option
@with_client
def serve(client: "Client", session: str, model: "ModelName", as_json: bool) -> None:
    """Answer predictions with a saved version, or with the latest model."""
    serving = client.session(session).update(serving=model).serving
    report(as_json, {"serving": serving}, f"{session} serves {model_title(serving)}.")


@models.command()
@click.argument("session")
@click.argument("first", type=MODEL)
@click.argument("second", type=MODEL, default="latest")
@json_option
@with_client
def compare(client: "Client", session: str, first: "ModelName", second: "ModelName", as_json: bool) -> None:
    """Show where two models differ, and how each does on the same audits. SECOND is latest by default."""
    found = client.session(session).compare_models(first, second)
    parts = [f"They differ on {cell(found.differ)} of {counted(found.documents, 'document')}."]
    if found.changes:
        rows = [(*each.labels, each.documents) for each in found.changes]
        parts.append(table(rows, (model_title(first), model_title(second), "documents")))
    if found.audits:
        scores = [(model_title(each.model), each.right, each.accuracy) for each in found.models]
        parts.append(table(scores, (f"on {counted(found.audits, 'audit')}", "right", "accuracy")))
    else:
        parts.append("There are no audits to score them on.")
    report(as_json, found, "\n\n".join(parts))


@models.command()
@click.argument("session")
@click.argument("model", type=MODEL)
@click.option("--output", "-o", type=click.Path(dir_okay=False, path_type=Path), required=True)
@json_option
@with_client
def download(client: "Client", session: str, model: "ModelName", output: Path, as_json: bool) -> None:
    """Write a model's file, for use without the service."""
    with progress_bar("Downloading", "B") as progress:
        client.session(session).download_model(output, model, progress)
    report(as_json, {"path": str(output)}, f"Wrote {model_title(model)} of {session} to {output}.")


@models.command()
@click.argument("session")
@click.argument("version", type=click.IntRange(1))
@json_option
@with_client
def delete(client: "Client", session: str, version: int, as_json: bool) -> None:
    """Delete a saved version, unless it is served."""
    client.session(session).delete_model(version)
    report(as_json, {"deleted": version}, f"Deleted version {version} of {session}.")
