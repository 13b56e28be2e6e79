"""Commands that make, fill, show, change and delete sessions."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from querist.cli.llm import llm_rows
from querist.cli.options import FILE, be_patient, json_option, setting_options, with_client
from querist.cli.output import counted, one_line, progress_bar, report, table
from querist.cli.reading import file_options, label_options
from querist.errors import NotFound

if TYPE_CHECKING:
    from querist.client import Client, Session
    from querist.formats import ReadFile
    from querist.schemas.sessions import Status
    from querist.schemas.uploads import Added

wait_option = click.option("--wait", is_flag=True, help="Return only when all background work is done.")


@click.command()
@click.argument("session")
@click.argument("files", metavar="[FILE]...", type=FILE, nargs=-1)
@click.option("--classes", metavar="A,B,...", help="The classes. [default: the labels in FILE, if any]")
@click.option(
    "--class", "described", metavar="NAME[=DESCRIPTION]", multiple=True, help="One class; repeat it."
)
@click.option("--multi-label", is_flag=True, default=None, help="A document may have any number of classes.")
@click.option("--seed", type=int, help="Of every random choice.")
@setting_options
@file_options
@label_options
@wait_option
@json_option
@with_client
def create(
    client: "Client",
    session: str,
    files: tuple[Path, ...],
    classes: str | None,
    described: tuple[str, ...],
    wait: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Create a session, and fill it from any files or folders that are given."""
    from querist.client.calls.base import FileOptions

    reading = {name: settings.pop(name) for name in FileOptions.__annotations__}
    made_by = {name: settings.pop(name) for name in ("labels", "source")}
    if made_by["source"] and made_by["labels"] != "weak":
        raise click.UsageError("--source names the source of weak labels; add --labels weak.")
    listed = _classes(classes, described)
    if not files:
        listed = _with_sought(listed, settings["find"])
    read = None
    if files:
        read, listed = _checked_file(files, listed, settings, reading)
    created = client.create_session(session, listed, **settings)
    be_patient(client)
    result, lines = {}, [f"Created session {session} with {counted(len(listed), 'class')}."]
    if read:
        with progress_bar("Uploading") as progress:
            added = created.add_file(read, progress, **made_by)
        result = added.model_dump()
        lines += [
            _counts(added),
            f"Label it with `querist label {session}`, or in a browser: `querist link`."
            if listed
            else f"Name classes with `querist update`, or find them with `querist groups {session}`.",
        ]
    report(as_json, result | _status(created, wait).model_dump(), "\n".join(lines))


@click.command("import")
@click.argument("session")
@click.argument("files", metavar="FILE...", type=FILE, nargs=-1, required=True)
@file_options
@label_options
@click.option(
    "--doubtful",
    type=click.Choice(["add", "update"]),
    help="Rows that the session may have already are new ones, or update those. [default: refuse the file]",
)
@wait_option
@json_option
@with_client
def import_file(
    client: "Client", session: str, files: tuple[Path, ...], wait: bool, as_json: bool, **reading: Any
) -> None:
    """Add the documents of files or folders to a session.

    FILE is a table, a workbook, JSON, plain lines, references, mail, PDF, Word, another tool's export, or a
    zip or folder of those. All of it is checked before any is sent.

    Documents that the session has are found by id or by
    text, and get the file's labels and metadata. After an interruption, run the same command again.
    """
    target = client.session(session)
    target.status()
    be_patient(client)
    with progress_bar("Uploading") as progress:
        added = target.upload(files, progress, **reading)
    _status(target, wait)
    report(as_json, added, _counts(added))


@click.command("list")
@json_option
@with_client
def list_sessions(client: "Client", as_json: bool) -> None:
    """List the sessions."""
    sessions = client.sessions()
    rows = [(each.id, each.documents, each.labelled, len(each.classes), _state(each)) for each in sessions]
    listing = table(rows, ("session", "documents", "labelled", "classes", "state"))
    report(as_json, sessions, listing if rows else "No sessions yet. Make one with `querist create`.")


@click.command()
@click.argument("session")
@wait_option
@json_option
@with_client
def status(client: "Client", session: str, wait: bool, as_json: bool) -> None:
    """Show a session's counts, methods and background work."""
    _report_status(as_json, _status(client.session(session), wait))


@click.command()
@click.argument("session")
@click.option(
    "--add-class", "added", metavar="NAME[=DESCRIPTION]", multiple=True, help="Add or describe a class."
)
@click.option("--rename", nargs=2, metavar="OLD NEW", multiple=True, help="Rename a class.")
@click.option("--merge", nargs=2, metavar="OLD INTO", multiple=True, help="Merge a class into another.")
@click.option(
    "--split",
    nargs=2,
    metavar="OLD A,B,...",
    multiple=True,
    help="Split a class. Its labels are asked again.",
)
@click.option(
    "--remove", metavar="NAME", multiple=True, help="Delete a class. Its documents are asked again."
)
@setting_options
@json_option
@with_client
def update(
    client: "Client",
    session: str,
    added: tuple[str, ...],
    rename: tuple[tuple[str, str], ...],
    merge: tuple[tuple[str, str], ...],
    split: tuple[tuple[str, str], ...],
    remove: tuple[str, ...],
    as_json: bool,
    **settings: Any,
) -> None:
    """Change a session's classes or settings. Only a split or a removal gives up labels."""
    from querist.client.connection import given
    from querist.sessions.settings import fold

    target, settings = client.session(session), given(settings)
    parts = {old: _classes(names, ()) for old, names in split}
    if added:
        new_names = {fold(old): new for old, new in rename}
        classes = {}
        for each in target.status().classes:
            name = new_names.get(fold(each.name), each.name)
            classes[fold(name)] = {"name": name, "description": each.description}
        for old in *dict(merge), *parts, *remove:
            classes.pop(fold(old), None)
        for new in *(part for each in parts.values() for part in each), *_classes(None, added):
            classes[fold(new["name"])] = classes.get(fold(new["name"]), {}) | new
        settings["classes"] = list(classes.values())
    changes = {"rename": dict(rename), "merge": dict(merge), "split": parts, "remove": remove}
    settings |= {name: each for name, each in changes.items() if each}
    _report_status(as_json, target.update(**settings))


@click.command()
@click.argument("session")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@click.option(
    "--label-studio",
    type=click.Choice(["keep", "delete"]),
    help="What becomes of its tasks in a linked project.  [default: ask; with --yes, keep]",
)
@json_option
@with_client
def delete(
    client: "Client", session: str, yes: bool, label_studio: Literal["keep", "delete"] | None, as_json: bool
) -> None:
    """Delete a session with its documents and labels."""
    target = client.session(session)
    doomed = target.status()
    if not yes:
        question = (
            f"Delete {doomed.id} with {counted(doomed.documents, 'document')} and their labels for good?"
        )
        click.confirm(question, abort=True, err=True)
    project = None
    with suppress(NotFound):
        project = target.label_studio()["project_url"]
    if project and not label_studio and not yes:
        question = f"Also delete its tasks, which hold its texts, in {project}?"
        label_studio = "delete" if click.confirm(question, default=True, err=True) else "keep"
    target.delete(label_studio=label_studio or "keep")
    left = f" Its texts are still in {project}." if project and label_studio != "delete" else ""
    report(as_json, {"deleted": session}, f"Deleted session {session}.{left}")


def _classes(names: str | None, described: tuple[str, ...]) -> list[dict[str, str]]:
    plain = [{"name": name} for name in (names or "").split(",") if name.strip()]
    return plain + [
        dict(zip(("name", "description"), each.split("=", 1), strict=False)) for each in described
    ]


def _checked_file(
    files: tuple[Path, ...], classes: list[dict[str, str]], settings: dict[str, Any], reading: dict[str, Any]
) -> tuple["ReadFile", list[dict[str, str]]]:
    """Runs first, so that a bad file leaves no session behind. Fills in what the file's labels tell."""
    from querist.formats import ReadOptions, read_file

    features = settings["features"]
    vectors = (features.get("name") if isinstance(features, dict) else features) == "vectors"
    ignore_labels = reading.pop("ignore_labels")
    options = ReadOptions(
        classes=[each["name"] for each in classes],
        sought=_sought(settings["find"]),
        multi_label=settings["multi_label"] or None,
        vectors=vectors,
        ignore_labels=ignore_labels and bool(classes),  # they still name the classes
        **reading,
    )
    read = read_file(files, options)
    settings["multi_label"] = options.multi_label or any(
        isinstance(each.label, list) for each in read.documents
    )
    if not classes:
        classes = _with_sought([{"name": name} for name in read.class_names()], settings["find"])
        if ignore_labels:
            read.documents = [each.model_copy(update={"label": None}) for each in read.documents]
    read.check_ahead([each["name"] for each in classes], settings["multi_label"], vectors)
    return read, classes


def _sought(find: Any) -> str | None:
    """The class that `--find` names, alone or in JSON."""
    name = find.get("class") if isinstance(find, dict) else find
    return str(name) if name else None


def _with_sought(classes: list[dict[str, str]], find: Any) -> list[dict[str, str]]:
    """A search for one class needs no others named: the rest is "Other"."""
    from querist.sessions.settings import fold

    if not (sought := _sought(find)):
        return classes
    if not classes or [fold(each["name"]) for each in classes] == [fold(sought)]:
        return [{"name": sought}, {"name": "Other"}]
    return classes


def _status(session: "Session", wait: bool) -> "Status":
    if not wait:
        return session.status()
    with progress_bar("Preparing") as progress:
        return session.wait_until_ready(progress=progress)


def _counts(added: "Added") -> str:
    parts = [f"Added {counted(added.added, 'document')}"]
    if added.labelled:
        parts.append(f"labelled {added.labelled:,}")
    if added.updated:
        parts.append(f"updated {added.updated:,}")
    if added.unchanged:
        parts.append(f"{added.unchanged:,} already there")
    if added.duplicates:
        parts.append(f"joined {counted(added.duplicates, 'duplicate')}")
    if added.doubtful_pairs:
        parts.append(f"`querist duplicates` lists {counted(added.doubtful_pairs, 'doubtful pair')}")
    if added.empty:
        parts.append(f"{counted(added.empty, 'row')} had no text")
    return "\n".join(["; ".join(parts) + ".", *map(one_line, added.notes)])


def _state(session: "Status") -> str:
    if session.error:
        return "failing"
    if work := session.progress:
        return f"{work.stage} {work.done:,} of {work.total:,}"
    return "stopped" if session.stopped else "ready" if session.ready else "preparing"


def _report_status(as_json: bool, session: "Status") -> None:
    rows: list[tuple[str, object]] = [
        ("session", session.id),
        ("state", _state(session)),
        *([("error", session.error)] if session.error else []),
        ("documents", f"{session.documents:,} ({session.pool:,} pool, {session.test:,} test)"),
        ("labelled", session.labelled),
        ("leased", session.leased),
        ("classes (multi-label)" if session.multi_label else "classes", session.class_names),
        *((kind, method.name) for kind, method in session.methods.items()),
        *llm_rows(session),
    ]
    report(as_json, session, table(rows))
