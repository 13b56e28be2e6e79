"""The command for groups of similar documents."""

from typing import TYPE_CHECKING

import click

from querist.cli.options import be_patient, json_option, with_client
from querist.cli.output import TEXT_WIDTH, counted, one_line, progress_bar, report, table

if TYPE_CHECKING:
    from querist.client import Client


@click.command()
@click.argument("session")
@click.option("--count", "-n", type=int, help="How many groups. [default: as many as the documents suggest]")
@click.option("--label", metavar="CLASS", help="Group the documents of this class.")
@click.option("--unplaced", is_flag=True, help='Group the "none of these" answers and the novel texts.')
@click.option(
    "--class",
    "chosen",
    metavar="NAME=ID,...",
    multiple=True,
    help="Make a class of listed groups; repeat it.",
)
@click.option("--all", "take_all", is_flag=True, help="Make a class of every group, under its own name.")
@click.option("--split", metavar="CLASS", help="The new classes replace this one.")
@json_option
@with_client
def groups(
    client: "Client",
    session: str,
    count: int | None,
    label: str | None,
    unplaced: bool,
    chosen: tuple[str, ...],
    take_all: bool,
    split: str | None,
    as_json: bool,
) -> None:
    """List groups of similar documents, or make classes of them."""
    named: dict[str, list[str]] = {}
    for name, _, ids in (each.rpartition("=") for each in chosen):
        named.setdefault(name, []).extend(ids.split(","))
    if "" in named or (named and take_all) or (split and not (named or take_all)):
        raise click.UsageError(
            "Make classes with --all, or with --class NAME=ID,ID for groups that were listed."
        )
    target = client.session(session)
    target.status()
    be_patient(client)
    if named:
        status = target.make_classes(named, split=split)
        report(as_json, status, one_line(f"The classes are now: {', '.join(status.class_names)}."))
        return
    with progress_bar("Preparing") as progress:
        target.wait_until_ready(progress=progress)
    found = target.groups(count, label=label or split, unplaced=unplaced)
    rows = [
        (
            each.id,
            each.size,
            each.name,
            one_line("".join(first.text for first in each.examples[:1]), TEXT_WIDTH),
        )
        for each in found.groups
    ]
    lines = [table(rows, ("group", "documents", "name", "example")) if rows else "There is nothing to group."]
    if found.unnamed_because:
        lines.append(one_line(f"Some names come from the terms alone: {found.unnamed_because}"))
    if take_all and rows:
        target.make_classes(found.groups, split=split)
        lines.append(f"Made {counted(len(rows), 'class')} of them.")
    report(as_json, found, "\n".join(lines))
