"""Commands that let other people and systems in."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from querist.cli.options import json_option, together, with_client
from querist.cli.output import report, say, table

if TYPE_CHECKING:
    from querist.client import Client
    from querist.schemas.keys import Invitation, Key

COLUMNS = "id", "role", "name", "annotator", "sessions"
_permission_options = together(
    click.option(
        "--role",
        type=click.Choice(["admin", "writer", "annotator", "monitor", "predictor"]),
        help="[default: annotator with --annotator; else admin for a link and writer for a key]",
    ),
    click.option("--annotator", "-a", metavar="NAME", help="Label only under this name."),
    click.option(
        "--session", "sessions", metavar="ID", multiple=True, help="Reach only this session; repeat it."
    ),
    click.option("--name", help="What the key is for, shown in the list of keys."),
)


def _permissions(
    usual_role: str, role: str | None, annotator: str | None, sessions: tuple[str, ...], name: str | None
) -> dict[str, Any]:
    role = role or ("annotator" if annotator else usual_role)
    return {"role": role, "annotator": annotator, "sessions": sessions or None, "name": name}


@click.command()
@_permission_options
@json_option
@with_client
def link(client: "Client", as_json: bool, **options: Any) -> None:
    """Print a link that signs one person in to the web page, once."""
    invitation = client.invite(**_permissions("admin", **options))
    report(as_json, invitation, invitation.url)
    if invitation.local_only and not as_json:
        say("Only this machine can open this link. For others, serve with --public-url.", err=True)


def _row(each: "Key | Invitation") -> tuple[object, ...]:
    everywhere = f"all but {', '.join(each.excluded)}" if each.excluded else "all"
    sessions = everywhere if each.sessions is None else each.sessions
    return each.id, each.role, each.name or None, each.annotator, sessions


def _invitation_table(found: Sequence["Invitation"]) -> str:
    rows = [(*_row(each), f"{each.expires.astimezone():%Y-%m-%d %H:%M}") for each in found]
    return table(rows, (*COLUMNS, "expires"))


@click.command()
@click.argument("session")
@json_option
@with_client
def access(client: "Client", session: str, as_json: bool) -> None:
    """List who can reach SESSION: keys, and sign-in links that are still open."""
    found = client.access(session)
    keys = table([_row(key) for key in found.keys], COLUMNS)
    report(as_json, found, f"Keys\n{keys}\n\nOpen invitations\n{_invitation_table(found.invitations)}")


@click.group()
def invitations() -> None:
    """List and withdraw sign-in links that have not been used."""


@invitations.command("list")
@json_option
@with_client
def list_invitations(client: "Client", as_json: bool) -> None:
    """List the open invitations, without their links."""
    found = client.invitations()
    report(as_json, found, _invitation_table(found))


@invitations.command()
@click.argument("id")
@json_option
@with_client
def withdraw(client: "Client", id: str, as_json: bool) -> None:
    """Withdraw the invitation with this ID."""
    client.withdraw_invitation(id)
    report(as_json, {"withdrawn": id}, f"Withdrew invitation {id}.")


@click.group()
def keys() -> None:
    """Create, list and revoke API keys."""


@keys.command()
@_permission_options
@json_option
@with_client
def create(client: "Client", as_json: bool, **options: Any) -> None:
    """Create a key. It is shown only this once."""
    key = client.create_key(**_permissions("writer", **options))
    if not as_json:
        say(f"Made the {key.role} key with id {key.id}. Keep it now; it is not shown again.", err=True)
    report(as_json, key, key.key or "")


@keys.command("list")
@json_option
@with_client
def list_keys(client: "Client", as_json: bool) -> None:
    """List the keys, without their secrets."""
    found = client.keys()
    report(as_json, found, table([_row(key) for key in found], COLUMNS))


@keys.command()
@click.argument("id")
@json_option
@with_client
def revoke(client: "Client", id: str, as_json: bool) -> None:
    """Revoke the key with this ID."""
    client.revoke_key(id)
    report(as_json, {"revoked": id}, f"Revoked key {id}.")
