"""Commands that let other people and systems in."""

from typing import TYPE_CHECKING, Any

import click

from querist.cli.options import json_option, together, with_client
from querist.cli.output import report, say, table

if TYPE_CHECKING:
    from querist.client import Client

_grant_options = together(
    click.option(
        "--role",
        type=click.Choice(["admin", "writer", "annotator", "monitor"]),
        help="[default: annotator with --annotator; else admin for a link and writer for a key]",
    ),
    click.option("--annotator", "-a", metavar="NAME", help="Label only under this name."),
    click.option(
        "--session", "sessions", metavar="ID", multiple=True, help="Reach only this session; repeat it."
    ),
    click.option("--name", help="What the key is for, shown in the list of keys."),
)


def _grant(
    usual_role: str, role: str | None, annotator: str | None, sessions: tuple[str, ...], name: str | None
) -> dict[str, Any]:
    role = role or ("annotator" if annotator else usual_role)
    return {"role": role, "annotator": annotator, "sessions": sessions or None, "name": name}


@click.command()
@_grant_options
@json_option
@with_client
def link(client: "Client", as_json: bool, **grant: Any) -> None:
    """Print a link that signs one person in to the web page, once."""
    url = client.sign_in_link(**_grant("admin", **grant))
    report(as_json, {"url": url}, url)


@click.group()
def keys() -> None:
    """Create, list and revoke API keys."""


@keys.command()
@_grant_options
@json_option
@with_client
def create(client: "Client", as_json: bool, **grant: Any) -> None:
    """Create a key. It is shown only this once."""
    key = client.create_key(**_grant("writer", **grant))
    if not as_json:
        say(f"Made the {key.role} key with id {key.id}. Keep it now; it is not shown again.", err=True)
    report(as_json, key, key.key or "")


@keys.command("list")
@json_option
@with_client
def list_keys(client: "Client", as_json: bool) -> None:
    """List the keys, without their secrets."""
    found = client.keys()
    rows = [(key.id, key.role, key.name or None, key.annotator, key.sessions or "all") for key in found]
    report(as_json, found, table(rows, ("id", "role", "name", "annotator", "sessions")))


@keys.command()
@click.argument("id")
@json_option
@with_client
def revoke(client: "Client", id: str, as_json: bool) -> None:
    """Revoke the key with this ID."""
    client.revoke_key(id)
    report(as_json, {"revoked": id}, f"Revoked key {id}.")
