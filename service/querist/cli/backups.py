"""Commands that back sessions up and restore them."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from querist.cli.options import be_patient, json_option, with_client
from querist.cli.output import one_line, progress_bar, report, say
from querist.errors import Conflict, Invalid

if TYPE_CHECKING:
    from querist.client import Client

SUFFIX = ".querist"


@click.command()
@click.argument("sessions", nargs=-1)
@click.option(
    "--to",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    default=".",
    help="The folder. [default: the current one]",
)
@json_option
@with_client
def backup(client: "Client", sessions: tuple[str, ...], folder: Path, as_json: bool) -> None:
    """Back up SESSIONS, or all of them, each to a file ID.querist.

    An earlier backup is replaced only once the new one is whole and on disk.
    """
    ids = [client.session(id).status().id for id in sessions] or [each.id for each in client.sessions()]
    be_patient(client)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Invalid(f"Cannot make the folder {str(folder)!r}: {error.strerror}.") from error
    paths: dict[str, str] = {}
    for id in dict.fromkeys(ids):
        path = folder / (id + SUFFIX)
        if path.exists() and any(map(path.samefile, paths.values())):  # on a disk that ignores case
            raise Conflict(f"{path} holds another session's backup. Back up {id} to another folder.")
        with progress_bar(id, "B") as progress:
            paths[id] = str(client.session(id).download("archive", path, progress=progress))
    lines = [f"Backed up {id} to {path}." for id, path in paths.items()]
    report(as_json, paths, "\n".join(lines) or "There is no session to back up.")


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--id", help="Restore a single backup under this id, not its own.")
@json_option
@with_client
def restore(client: "Client", paths: tuple[Path, ...], id: str | None, as_json: bool) -> None:
    """Restore sessions from backups, or from folders of them.

    A session that exists is never overwritten; the others are still restored.
    """
    files = [
        file for path in paths for file in (sorted(path.glob("*" + SUFFIX)) if path.is_dir() else [path])
    ]
    if not files:
        raise Invalid(f"There is no {SUFFIX} file in {str(paths[0])!r}. `querist backup` writes them.")
    if id and len(files) > 1:
        raise click.UsageError(f"--id names one session, but there are {len(files)} backups.")
    restored = {}
    for file in files:
        try:
            with progress_bar(file.name, "B") as progress:
                restored[client.restore(file, id, progress).id] = str(file)
        except (Conflict, Invalid) as error:
            if len(files) == 1:
                raise
            say(one_line(f"{file}: {error}"), err=True)
    lines = [f"Restored {id} from {file}." for id, file in restored.items()]
    report(as_json, restored, "\n".join(lines))
    if missing := len(files) - len(restored):
        raise Conflict(f"{missing} of {len(files)} backups were not restored.")
