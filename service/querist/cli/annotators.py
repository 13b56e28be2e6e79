"""The commands for a session's team: its annotators, final decisions and the label log."""

import getpass
from contextlib import suppress
from typing import TYPE_CHECKING, Literal

import click

from querist.cli.options import be_patient, json_option, with_client
from querist.cli.output import counted, one_line, report, table

if TYPE_CHECKING:
    from querist.client import Client


@click.group()
def annotators() -> None:
    """List, check and remove the people, imports and weak sources of a session."""


@annotators.command("list")
@click.argument("session")
@json_option
@with_client
def list_annotators(client: "Client", session: str, as_json: bool) -> None:
    """Show who has labelled how much, how often the others agree, and how often each is right."""
    team = client.session(session).annotators()
    rows = [
        (
            each.name,
            each.origin,
            each.labels,
            each.skips,
            "" if each.agreement is None else f"{each.agreement:.0%}",
            f"{right.estimate:.0%} ({right.low:.0%} to {right.high:.0%})" if (right := each.accuracy) else "",
        )
        for each in team.annotators
    ]
    text = (
        table(rows, ("name", "origin", "labels", "skips", "agreement", "right"))
        if rows
        else "Nobody has labelled yet."
    )
    for each in team.annotators:
        if each.far_worse:
            text += f"\n\n{one_line(each.name)} errs far more often than the others. "
            text += "See `querist annotators check`, and `querist annotators remove --labels discard`."
    report(as_json, team.model_dump(mode="json"), text)


@annotators.command()
@click.argument("session")
@click.argument("name")
@click.option("--stop", is_flag=True, help="Ask for no more of them.")
@with_client
def check(client: "Client", session: str, name: str, stop: bool) -> None:
    """Have the others give a second opinion on every label of this person."""
    target = client.session(session)
    people = {each.name: each for each in target.annotators().annotators if each.origin == "person"}
    if not stop and name not in people:
        raise click.UsageError(f"Nobody called {name!r} has labelled in this session.")
    others = [each for each in target.status().check_annotators if each != name]
    target.update(check_annotators=others if stop else [*others, name])
    click.echo("Stopped." if stop else f"{counted(people[name].unchecked, 'label')} will be checked first.")


@annotators.command()
@click.argument("session")
@click.argument("name")
@click.option(
    "--labels", type=click.Choice(["keep", "discard"]), required=True, help="What becomes of theirs."
)
@json_option
@with_client
def remove(
    client: "Client", session: str, name: str, labels: Literal["keep", "discard"], as_json: bool
) -> None:
    """End a person's access to the session: their keys, unused links and leases."""
    removed = client.session(session).remove_annotator(name, labels=labels)
    ended = f"{counted(removed.keys, 'key')}, {counted(removed.invitations, 'invitation')}"
    answers = "Kept their answers." if labels == "keep" else f"Discarded {counted(removed.labels, 'answer')}."
    text = f"Ended {ended} and {counted(removed.leases, 'lease')} of {name}. {answers}"
    report(as_json, removed.model_dump(), one_line(text))


@click.command()
@click.argument("session")
@click.argument("document")
@click.argument("classes", nargs=-1)
@click.option("--none", "no_class", is_flag=True, help="No class applies, in a multi-label session.")
@click.option("--withdraw", is_flag=True, help="Take the decision back, so that the votes count again.")
@click.option("--note", metavar="TEXT", help="A remark, such as the reason.")
@click.option(
    "--annotator", "-a", metavar="NAME", help="Who decides. [default: the key's, or your user name]"
)
@with_client
def decide(
    client: "Client",
    session: str,
    document: str,
    classes: tuple[str, ...],
    no_class: bool,
    withdraw: bool,
    note: str | None,
    annotator: str | None,
) -> None:
    """Give a document its final label, which outranks every vote."""
    if bool(classes) + no_class + withdraw != 1:
        raise click.UsageError("Name the classes, or give one of --none and --withdraw.")
    target, name = client.session(session), annotator or client.me().annotator or getpass.getuser()
    if withdraw:
        target.retract(name, document, final=True)
    else:
        target.label(name, {document: list(classes)}, final=True, notes={document: note} if note else None)
    click.echo("Withdrawn." if withdraw else "Decided.")


@click.command()
@click.argument("session")
@click.option(
    "--after", type=click.IntRange(min=0), default=0, help="Begin after the event with this cursor."
)
@click.option("--follow", "-f", is_flag=True, help="Keep printing events as they come, until Ctrl-C.")
@with_client
def events(client: "Client", session: str, after: int, follow: bool) -> None:
    """Print the label log as JSON Lines."""
    if follow:
        be_patient(client)
    with suppress(KeyboardInterrupt):
        for event in client.session(session).events(after, follow=follow):
            click.echo(event.model_dump_json(ensure_ascii=True))
