"""Commands that link a session to a Label Studio project."""

import os
from typing import TYPE_CHECKING, Any

import click

from querist.cli.options import json_option, with_client
from querist.cli.output import report, table

if TYPE_CHECKING:
    from querist.client import Client


@click.group("label-studio")
def label_studio() -> None:
    """Label a session's queries in Label Studio."""


@label_studio.command()
@click.argument("session")
@click.argument("address")
@click.option("--project", type=int, metavar="NUMBER", help="An existing project. [default: create one]")
@click.option(
    "--queue", type=int, help="Unanswered tasks to keep there; more than you have annotators. [default: 10]"
)
@click.option("--poll-seconds", type=float, help="Time between looks at the project. [default: 5]")
@click.option("--webhook/--no-webhook", default=True, help="Have Label Studio announce each annotation.")
@click.option(
    "--callback-url", metavar="URL", help="Querist as Label Studio reaches it. [default: its public URL]"
)
@json_option
@with_client
def connect(client: "Client", session: str, address: str, as_json: bool, **settings: Any) -> None:
    """Connect SESSION to the Label Studio at ADDRESS.

    The token is read from LABEL_STUDIO_API_KEY, or else asked for.
    """
    token = os.environ.get("LABEL_STUDIO_API_KEY") or click.prompt(
        "Label Studio token", hide_input=True, err=True
    )
    state = client.session(session).connect_label_studio(url=address, token=token, **settings)
    note = f"\nThere is no webhook, so answers come by polling alone. {state['webhook_error']}"
    report(
        as_json,
        state,
        f"Connected. Label at {state['project_url']}" + (note if state["webhook_error"] else ""),
    )


@label_studio.command()
@click.argument("session")
@json_option
@with_client
def status(client: "Client", session: str, as_json: bool) -> None:
    """Show how SESSION's sync stands."""
    state = client.session(session).label_studio()
    rows = [
        ("project", state["project_url"]),
        ("last sync", state["last_sync"]),
        ("webhook", "on" if state["webhook"] else state["webhook_error"] or "off"),
        *(
            (name.replace("_", " "), state[name])
            for name in ("tasks", "open_tasks", "labels", "skips", "rejected")
        ),
        *((f"  task {each['task']}", each["reason"]) for each in state["rejections"]),
        ("error", state["error"]),
    ]
    report(as_json, state, table(rows))


@label_studio.command()
@click.argument("session")
@json_option
@with_client
def disconnect(client: "Client", session: str, as_json: bool) -> None:
    """End SESSION's sync. The labels stay, on both sides."""
    client.session(session).disconnect_label_studio()
    report(as_json, {"disconnected": session}, f"Disconnected {session} from Label Studio.")
